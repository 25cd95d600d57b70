# Add labels to the table and run make again: build-graph finds that the features have not changed, and keeps
# the edges it has.
TABLE ?= digits.csv
OUT ?= out

.DELETE_ON_ERROR:

$(OUT)/labeled.csv: $(TABLE) $(OUT)/graph.parquet
	ssl label $(TABLE) --graph $(OUT)/graph.parquet -o $@

$(OUT)/graph.parquet: $(TABLE)
	mkdir -p $(OUT)
	ssl build-graph $(TABLE) -o $@
