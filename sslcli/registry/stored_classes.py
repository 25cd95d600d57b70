"""The stable names under which fitted state is stored, so that classes can move and be renamed.

A tag never changes, and neither does the name of a stored field. A field may be added, with a default. For
any other change, give the class a new tag and list the old one in MIGRATIONS.
"""

import numpy as np

# A file has dots in place of a tag's spaces. The spaces keep a search and replace of module paths off them.
CLASSES = {
    "embeddings embedding CodeSpace": "sslcli.embeddings.embedding:CodeSpace",
    "embeddings embedding EmbeddedEncoder": "sslcli.embeddings.embedding:EmbeddedEncoder",
    "embeddings embedding LearnedEmbedding": "sslcli.embeddings.embedding:LearnedEmbedding",
    "embeddings embedding SentenceEmbedding": "sslcli.embeddings.embedding:SentenceEmbedding",
    "embeddings network_coder NetworkCoder": "sslcli.embeddings.network_coder:NetworkCoder",
    "embeddings pca PrincipalCoder": "sslcli.embeddings.pca:PrincipalCoder",
    "embeddings sentence SentenceCoder": "sslcli.embeddings.sentence:SentenceCoder",
    "embeddings sparse_coding SparseCoder": "sslcli.embeddings.sparse_coding:SparseCoder",
    "features blanks StandIn": "sslcli.features.blanks:StandIn",
    "features encoder Encoder": "sslcli.features.encoder:Encoder",
    "features gaps Filling": "sslcli.features.gaps:Filling",
    "features imputer Imputer": "sslcli.numerics.imputer:Imputer",
    "features profiles Profile": "sslcli.features.profiles:Profile",
    "features reduction Reduction": "sslcli.numerics.reduction:Reduction",
    "features scaling Scaling": "sslcli.features.scaling:Scaling",
    "features tabular Cycle": "sslcli.features.tabular:Cycle",
    "features tabular TabularBlock": "sslcli.features.tabular:TabularBlock",
    "features text Terms": "sslcli.features.words.tfidf:Terms",
    "features text TextBlock": "sslcli.features.words.tfidf:TextBlock",
    "features text Vocabulary": "sslcli.features.words.tfidf:Vocabulary",
    "features use ColumnUse": "sslcli.features.use:ColumnUse",
    "finding marking Marking": "sslcli.finding.marking:Marking",
    "models model Head": "sslcli.models.model:Head",
    "models model Model": "sslcli.models.model:Model",
    "models student Student": "sslcli.models.student:Student",
    "neural network Layer": "sslcli.numerics.neural.network:Layer",
    "neural network Network": "sslcli.numerics.neural.network:Network",
    "hashed-levels": "sslcli.features.categories:Levels",
    "picture-coder": "sslcli.embeddings.picture_model:PictureCoder",
    "code-block": "sslcli.features.codes:CodeBlock",
    "drift-reference": "sslcli.models.model:Reference",
    "column-reference": "sslcli.models.column_drift:ColumnReference",
    "row-reference": "sslcli.models.row_drift:RowReference",
    "guessing": "sslcli.models.guessing:Guessing",
    "no-features": "sslcli.models.guessing:NoFeatures",
    "tagger": "sslcli.tags.tagger:Tagger",
    "tagging": "sslcli.models.tagging:Tagging",
    "tag-student": "sslcli.models.tagging:TagStudent",
    "row-counts": "sslcli.models.row_drift:RowCounts",
}

# Tags that are only read, and the functions that make today's state from their fields.
MIGRATIONS = {
    "features categories Levels": "sslcli.features.categories:levels_named",
}

# Fields that quote cells and play no part in predicting, and what is stored in their place.
BLANKED: dict[str, dict[str, object]] = {
    "features use ColumnUse": {"reason": ""},
    "features scaling Scaling": {"edges": np.zeros((0, 0), np.float32)},
}
