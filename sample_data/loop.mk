# The budget loop on a copy of tickets.csv, as docs/tutorials/budget.md follows it.
#
#   make -f loop.mk batch      choose rows; fill in out/loop/batch.csv
#   make -f loop.mk merge      take in the answers; go back to `batch` while the budget lasts
#   make -f loop.mk audit      label every row and draw a sample; fill in out/loop/audit.csv
#   make -f loop.mk certify    keep the pseudo-labels that the audit vouches for
#   make -f loop.mk demo       all of that, with tickets_truth.csv standing in for the person
OUT ?= out/loop
BATCH ?= 50
AUDIT ?= 200
PRECISION ?= 0.9

TABLE := $(OUT)/tickets.csv
GRAPH := $(OUT)/graph.parquet

.DELETE_ON_ERROR:
.NOTPARALLEL:
# These hold a person's work, so make must never delete them.
.PRECIOUS: $(TABLE) $(OUT)/batch.csv $(OUT)/audit.csv
.PHONY: batch merge audit certify demo

batch: $(OUT)/batch.csv
audit: $(OUT)/audit.csv
certify: $(OUT)/certified.csv

# No prerequisite: copying again would undo the merges.
$(TABLE):
	mkdir -p $(OUT)
	cp tickets.csv $@

# New labels do not change the features, so build-graph keeps the edges it has.
$(GRAPH): $(TABLE)
	ssl build-graph $(TABLE) -o $@

$(OUT)/batch.csv: $(TABLE) $(GRAPH)
	ssl select $(TABLE) --graph $(GRAPH) --budget $(BATCH) -o $@

merge:
	ssl merge $(TABLE) $(OUT)/batch.csv -o $(TABLE)

$(OUT)/labeled.csv: $(TABLE) $(GRAPH)
	ssl label $(TABLE) --graph $(GRAPH) -o $@

$(OUT)/audit.csv: $(OUT)/labeled.csv
	ssl audit $< --budget $(AUDIT) --precision $(PRECISION) -o $@

$(OUT)/certified.csv: $(OUT)/labeled.csv $(OUT)/audit.csv
	ssl certify $^ --precision $(PRECISION) -o $@

# A batch's second cell is the ticket's id, and its last the empty label, unless a recipe follows.
answer = awk -F, 'NR == FNR { class[$$1] = $$2; next } /,$$/ { $$0 = $$0 class[$$2] } \
	{ sub(/,,"[{]/, "," class[$$2] ",\"{") } 1' \
	tickets_truth.csv $(1) > $(1).new && mv $(1).new $(1)

demo:
	$(MAKE) -f loop.mk batch
	$(call answer,$(OUT)/batch.csv)
	$(MAKE) -f loop.mk merge
	$(MAKE) -f loop.mk batch
	$(call answer,$(OUT)/batch.csv)
	$(MAKE) -f loop.mk merge
	$(MAKE) -f loop.mk audit
	$(call answer,$(OUT)/audit.csv)
	$(MAKE) -f loop.mk certify
