// Command tpchgen writes the eight TPC-H tables as CSV files with a header line.
//
// It is a module of its own, so that the generator's dependencies stay out of the server's.
package main

import (
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pingcap/go-tpc/tpch/dbgen"
)

var headers = map[string]string{
	"region":   "r_regionkey r_name r_comment",
	"nation":   "n_nationkey n_name n_regionkey n_comment",
	"supplier": "s_suppkey s_name s_address s_nationkey s_phone s_acctbal s_comment",
	"customer": "c_custkey c_name c_address c_nationkey c_phone c_acctbal c_mktsegment c_comment",
	"part":     "p_partkey p_name p_mfgr p_brand p_type p_size p_container p_retailprice p_comment",
	"partsupp": "ps_partkey ps_suppkey ps_availqty ps_supplycost ps_comment",
	"orders": "o_orderkey o_custkey o_orderstatus o_totalprice o_orderdate o_orderpriority o_clerk " +
		"o_shippriority o_comment",
	"lineitem": "l_orderkey l_partkey l_suppkey l_linenumber l_quantity l_extendedprice l_discount l_tax " +
		"l_returnflag l_linestatus l_shipdate l_commitdate l_receiptdate l_shipinstruct l_shipmode l_comment",
}

func main() {
	scale := flag.Int64("scale", 1, "scale factor, a whole number")
	flag.Parse()
	if flag.NArg() != 1 || *scale < 1 {
		log.Fatal("usage: tpchgen [-scale N] DIR")
	}
	if err := generate(flag.Arg(0), *scale); err != nil {
		log.Fatal(err)
	}
}

func generate(dir string, scale int64) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	out := tables{}
	for name, header := range headers {
		file, createErr := os.Create(filepath.Join(dir, name+".csv"))
		if createErr != nil {
			return createErr
		}
		writer := csv.NewWriter(file)
		defer func() {
			writer.Flush()
			err = errors.Join(err, writer.Error(), file.Close())
		}()
		out[name] = writer
		if err := writer.Write(strings.Fields(header)); err != nil {
			return err
		}
	}

	order := []dbgen.Table{dbgen.TRegion, dbgen.TNation, dbgen.TSupp, dbgen.TCust, dbgen.TPartPsupp, dbgen.TOrderLine}
	loaders := map[dbgen.Table]dbgen.Loader{}
	for _, table := range order {
		loaders[table] = out
	}
	dbgen.InitDbGen(scale)
	return dbgen.DbGen(loaders, order)
}

// tables is the dbgen.Loader for every table.
type tables map[string]*csv.Writer

// Flush has nothing to do: generate flushes each file as it closes it.
func (tables) Flush() error { return nil }

func (t tables) Load(item any) error {
	money := dbgen.FmtMoney
	switch r := item.(type) {
	case *dbgen.Region:
		return t.write("region", itoa(r.Code), r.Text, r.Comment)
	case *dbgen.Nation:
		return t.write("nation", itoa(r.Code), r.Text, itoa(r.Join), r.Comment)
	case *dbgen.Supp:
		return t.write("supplier", itoa(r.SuppKey), r.Name, r.Address, itoa(r.NationCode), r.Phone,
			money(r.Acctbal), r.Comment)
	case *dbgen.Cust:
		return t.write("customer", itoa(r.CustKey), r.Name, r.Address, itoa(r.NationCode), r.Phone,
			money(r.Acctbal), r.MktSegment, r.Comment)
	case *dbgen.Part:
		err := t.write("part", itoa(r.PartKey), r.Name, r.Mfgr, r.Brand, r.Type, itoa(r.Size), r.Container,
			money(r.RetailPrice), r.Comment)
		for _, s := range r.S {
			err = errors.Join(err, t.write("partsupp", itoa(s.PartKey), itoa(s.SuppKey), itoa(s.Qty),
				money(s.SCost), s.Comment))
		}
		return err
	case *dbgen.Order:
		err := t.write("orders", itoa(r.OKey), itoa(r.CustKey), string(r.Status), money(r.TotalPrice), r.Date,
			r.OrderPriority, r.Clerk, itoa(r.ShipPriority), r.Comment)
		for _, l := range r.Lines {
			err = errors.Join(err, t.write("lineitem", itoa(l.OKey), itoa(l.PartKey), itoa(l.SuppKey), itoa(l.LCnt),
				itoa(l.Quantity), money(l.EPrice), money(l.Discount), money(l.Tax), string(l.RFlag),
				string(l.LStatus), l.SDate, l.CDate, l.RDate, l.ShipInstruct, l.ShipMode, l.Comment))
		}
		return err
	}
	return fmt.Errorf("unexpected row of type %T", item)
}

func (t tables) write(table string, fields ...string) error { return t[table].Write(fields) }

func itoa[T ~int64](n T) string { return strconv.FormatInt(int64(n), 10) }
