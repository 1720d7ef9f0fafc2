module github.com/winnowdb/winnow/scripts/gen/tpchgen

go 1.26.8

require github.com/pingcap/go-tpc v1.0.7
