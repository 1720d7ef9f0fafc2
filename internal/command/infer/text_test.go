package infer_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	clean      = "id,day,zip,amount,note\n1,2024-02-13,01000,1234.50,\"late, again\"\n2,2024-02-03,10001,-87.25,Zoë\n"
	cleanTable = "id bigint, day date, zip text, amount numeric(18,2), note text: 1|2024-02-13|01000|1234.50|late, again / 2|2024-02-03|10001|-87.25|Zoë"
)

func TestSavedFilesGiveTheCleanTable(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for contents, notes := range map[string]string{
		clean: "", utf16: "", strings.TrimSpace(clean): "", clean + "\n  \n": "",
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"):                                         "",
		strings.ReplaceAll(clean, "\n", "\r"):                                                      "",
		strings.ReplaceAll(clean, "\n", "\r\r\n"):                                                  "",
		strings.ReplaceAll(clean, "\n", ",\n"):                                                     "",
		strings.NewReplacer("2024-02-13", "13/02/2024", "2024-02-03", "03/02/2024").Replace(clean): "",
		strings.NewReplacer("2024-02-13", "2024/2/13", "2024-02-03", "2024/02/03").Replace(clean):  "",
		"Sales,,,,\nExported:,2024-03-01,,,\n,,,,\n" + clean + ",,,,\n\n":                          ` -- empty rows skipped: 1 -- "Sales" -- "Exported: 2024-03-01"`,
		strings.Replace(clean, "\n2,", "\n\ufeffid,day,zip,amount,note\n# joined\n2,", 1):          " -- repeats of the header: 2",

		"sep=;\nID;Day;ZIP;Amount;Note;\n1;13.02.2024;01000;1.234,50;late, again;\n2;03.02.2024;10001;-87,25;Zoë;\n":                   ` -- "amount": the marks in "1.234,50" on line 3`,
		" ID, Day, zip, amount, note\n1.0, 2/13/2024, 01000, \"1,234.50\", \"late, again\"\n2.0, \"Feb 3, 2024\", 10001, (87.25), Zoë": " -- thousands -- negative",

		"id\tday\tzip\tamount\tnote\n---\t---\t---\t---\t---\n1\t13-Feb-24\t01000\t1 234.5\tlate, again\n2\t3 February 2024\t10001\t−87.25\tZoë\n": " -- rules -- two-digit years -- thousands",
	} {
		check(t, options{}, cleanTable+notes, file("f", contents))
	}
}

func TestQuotes(t *testing.T) {
	noQuotes, quotes, backslash := options{Layout: layout{NoQuotes: true}}, options{Layout: layout{Quotes: true}}, options{Layout: layout{Backslash: true}}
	const strays = "n\tsong\n1\t\"Untitled\n2\tTwo\n3\tmix 12\"\n"
	checkAll(t, []textCase{
		{"part\tn\n5\" disk\t1\n\"a\tb\"\t2\n3\" nail\t3\n", options{}, `part text, n bigint: 5" disk|1 / "a\tb"|2 / 3" nail|3`},
		{"n,v\n1,\"say \"\"hi\"\"\"\n2,\"two\nlines\"\n", options{}, `n bigint, v text: 1|say "hi" / 2|"two\nlines"`},
		{"n,v\n1,\"High St\nLeeds, UK\"\n", options{}, `n bigint, v text: 1|"High St\nLeeds, UK"`},
		{"n,v\r1,\"a\nb\"\r2,c\r", options{}, `n bigint, v text: 1|"a\nb" / 2|c`},
		{"n\tv\n1\t\"Big\" Bill\n2\tx\n", options{}, "error: line 2 opens a quote that closes before its field ends; if quotes are ordinary characters in this file, pass --no-quotes"},
		{"n\tv\n1\t\"Big\" Bill\n2\tx\n", noQuotes, `n bigint, v text: 1|"Big" Bill / 2|x`},
		{"v,n\nx,1\n\"y,2\nz,3\n", options{}, "error: line 3 opens a quote that is never closed"},
		{"n,v\n1,x\n2,\"y\n3,z\n", options{}, "error: line 3 opens a quote that is never closed"},
		{strays, options{}, "error: line 2 opens a quote that takes in the next lines"},
		{strays, noQuotes, `n bigint, song text: 1|"Untitled / 2|Two / 3|mix 12"`},
		{strays, quotes, `n bigint, song text: 1|"Untitled\n2\tTwo\n3\tmix 12"`},
		{"n,unit\n1,kg\n2,\"\n3,\"\n", options{}, "error: line 3 opens a quote that takes in"},
		{"a,b,c\n1,\"x,y\n2,z,7\"\n", options{}, "error: a quote there takes in the next line"},
		{"a,b,c\n1,\"x,y\n2,z,7\"\n", options{Layout: layout{PadRows: true}}, "error: takes in the next lines"},

		{"n,v\n1,\"say \\\"hi\\\"\"\n", options{}, "error: --backslash"},
		{"n,v\n1,\"say \\\"hi\\\"\"\n2,\\N\n3,a\\,b\\\\\n", backslash, `n bigint, v text: 1|say "hi" / 2|NULL / 3|a,b\`},
		{"n\tv\n1\ta\\tb\\\nc\n2\t\n\\N\t\\N\n", backslash, `n bigint, v text: 1|"a\tb\nc" / 2|"" / NULL|NULL`},
		{"a§b\nx¢§\"y§\"\n", options{Layout: layout{Delimiter: '§'}}, "a text, b text: x¢|y§"},
	})
}

func TestHeaders(t *testing.T) {
	const rNames = "\"h\",\"w\"\n\"Fiat\",1,2\n\"Saab\",3,4\n"
	checkAll(t, []textCase{
		{",a,a,\"x\"\"); DROP\"\n0,b,c,d\n", options{}, `column1 bigint, a text, a_2 text, x"); drop text: 0|b|c|d`},
		{"pet,kind,\nRex,dog,\nTom,cat,old\n", options{}, "pet text, kind text, column3 text: Rex|dog|NULL / Tom|cat|old"},
		{"pet,,kind\nRex,big,dog\nTom,old,cat\n", options{}, "pet text, column2 text, kind text: Rex|big|dog / Tom|old|cat"},
		{"pet,\nRex,1\nTom,2\n", options{}, "pet text, column2 bigint: Rex|1 / Tom|2"},
		{"pet,\nRex,dog\nTom,cat\n", options{}, "error: whether the header is line 1 or line 2"},
		{",pet\n0,Rex\n1,Tom\n", options{}, "column1 bigint, pet text: 0|Rex / 1|Tom"},
		{",0,1\n0,5,6\n", options{}, "column1 bigint, 0 bigint, 1 bigint: 0|5|6"},
		{"# of legs,pet\nfour,Rex\ntwo,Pol\n", options{}, "# of legs text, pet text: four|Rex / two|Pol"},
		{"Pet:,Kind:\nRex,dog\n", options{}, "pet: text, kind: text: Rex|dog"},
		{"Pet:,Age\nRex,1\n", options{}, "pet: text, age bigint: Rex|1"},
		{"#tag,n\n#go,1\n# x,2\n", options{}, "#tag text, n bigint: #go|1 / # x|2"},
		{"tag\n#go\n---\nx\n", options{}, "tag text: #go / --- / x"},
		{"##v=4\n#CHROM\tPOS\n1\t5\n", options{}, `#chrom bigint, pos bigint: 1|5 -- skipped "##v=4"`},
		{"# by us, today\npet,kind\nRex,dog\n", options{}, `pet text, kind text: Rex|dog -- skipped "# by us`},
		{"# levels\n# in m\nlevel\n1\n", options{}, "level bigint: 1 -- levels -- in m"},
		{"pet,age\n\nRex,old\nTom,2\nPol,3\n", options{}, `pet text, age text: Rex|old / Tom|2 / Pol|3 -- "age" is text because of "old" on line 3`},
		{"pet,age\nRex,old\n\nTom,young\nPol,3\n", options{}, "error: whether the header is line 1 or line 4"},
		{"pet,kind\nRex,dog\n\nTom,cat\nPol,bird\n", options{}, "pet text, kind text: Rex|dog / Tom|cat / Pol|bird"},
		{"pet,kind\nRex,dog\nTom,cat,old\nPol,bird,new\nAl,eel,old\n", options{}, "error: line 3 has 3 fields"},
		{"pet,age\nRex,1\nTom,2,old\nPol,3,new\nAl,4,old\n", options{}, "error: line 3 has 3 fields"},
		{"a,b\nx,1\ny,2,3\nz,3\n", options{}, "error: line 3 has 3 fields"},
		{"a,b\nx,1\ny\nz,3\n", options{}, "error: line 3 has 1 fields"},
		{"a,b\nx,1\n#7\nz,3\n", options{Layout: layout{PadRows: true}}, "a text, b bigint: x|1 / #7|NULL / z|3"},
		{"a,b\nx,1,\ny,2,\n", options{}, "a text, b bigint: x|1 / y|2"},

		{rNames, options{}, "column1 text, h bigint, w bigint: Fiat|1|2 / Saab|3|4"},
		{strings.ReplaceAll(rNames, ",", " "), options{}, "column1 text, h bigint, w bigint: Fiat|1|2 / Saab|3|4"},
		{"h\tw\ng1\tx\ty\ng2\tz\ty\n", options{}, "error: --row-names"},
		{"h\tw\ng1\t1\t2\n", options{Layout: layout{RowNames: true}}, "column1 text, h bigint, w bigint: g1|1|2"},
		{"amount\n1,5\n2,5\n", options{}, "error: --delimiter"},
		{"name\nKay, Jo\nLee, Al\nWu, Bo\n", options{}, "error: --delimiter"},
		{"page\nHome\nHelp | Us\nJobs | Us\n", options{}, "error: --delimiter"},
		{"page\nHome\nHelp | Us\nJobs\n", options{}, `page text: Home / "Help | Us" / Jobs`},

		{"x,1\ny,2\n", options{}, "error: cannot tell whether line 1 is the header"},
		{"x,true\ny,false\n", options{}, "error: cannot tell whether line 1 is the header"},
		{"x,1990,1991\ny,1985,1999\n", options{}, "error: cannot tell whether line 1 is the header"},
		{"x,1\ny,2\n", options{Layout: layout{NoHeader: true}}, "column1 text, column2 bigint: x|1 / y|2"},
		{"say \"\n\"odd\nx,1\ny,2\n", options{Layout: layout{HeaderLine: 3}}, "x text, 1 bigint: y|2"},
		{"land,2010,2020\nPE,1,2\n", options{}, "land text, 2010 bigint, 2020 bigint: PE|1|2"},
		{"Our pets\npet,kind,home\nRex,dog,Oslo\n", options{}, "pet text, kind text, home text: Rex|dog|Oslo -- Our pets"},
		{"Pets\n\npet,kind\nRex,dog\n", options{}, "pet text, kind text: Rex|dog -- Pets"},
		{"Report:,Pets\nMade:,2024-01-31\n\npet,age\nRex,1\n", options{}, "pet text, age bigint: Rex|1 -- Report -- Made"},
		{"Konto;Giro\nStand;31.01.2024\n\nTag;Text;Betrag\n02.01.2024;Miete;-5,50\n", options{}, "tag date, text text, betrag numeric(18,2): 2024-01-02|Miete|-5.50 -- Konto -- Stand"},
		{strings.Repeat("# a, b; c\n", 3000) + "a\tb\nx\t1\n", options{}, "a text, b bigint: x|1" + strings.Repeat(" -- skipped", 5) + " -- 2995 more"},
		{strings.Repeat("some words\n", 60) + "a;b\nx;1\n", options{}, "a text, b bigint: x|1" + strings.Repeat(" -- skipped", 6)},
		{",2023,,2024,\nshop,in,out,in,out\nA,1,2,3,4\n", options{}, "shop text, in bigint, out bigint, in_2 bigint, out_2 bigint: A|1|2|3|4 -- 2023"},
		{"pet,mass,age\n,kg,years\nRex,5,1\n", options{}, "error: line 2 has words above numbers"},
		{"pet,mass,age\n,kg,years\nRex,5,1\n", options{Layout: layout{SkipRows: new(1)}}, "pet text, mass bigint, age bigint: Rex|5|1"},
		{"pet,kind,mass\n,,kg\nRex,dog,5\n", options{}, "error: line 2 has words above numbers"},
		{"pet,age\nRex,1\n\nshop,size\nA,2\n", options{}, "error: line 4, which may start another table"},
		{"pet,mass,age\n-,kg,-\nRex,5,1\n", options{}, "error: line 2 has words above numbers"},
		{"day,a,b\nMon,NaN,NaN\nTue,1.5,2\n", options{}, "day text, a double precision, b double precision: Mon|NaN|NaN / Tue|1.5|2"},
		{"day,a,b\nMon,none,none\nTue,1,2\n", options{Layout: layout{Nulls: []string{"none"}}}, "day text, a bigint, b bigint: Mon|NULL|NULL / Tue|1|2"},
		{"day,a,b,c\nMon,..,<5,#DIV/0!\nTue,1,2,3\n", options{}, `day text, a text, b text, c text: Mon|..|<5|"#DIV/0!" / Tue|1|2|3 -- .. -- <5 -- DIV`},
		{"pet,,,age\nRex,dog,big,old\nTom,cat,shy,2\n", options{}, "error: whether the header is line 1 or line 2"},
		{"Pets,,\nMade by,Al,\n,,\npet,kind,age\nRex,dog,1\n", options{}, "pet text, kind text, age bigint: Rex|dog|1 -- Pets -- Made by"},
		{"pet,age,\nRex,1,\n\nTom,old,lost\nPol,3,\n", options{}, "error: whether the header is line 1 or line 4"},
		{"Pets\npet,kind\nRex,dog\n", options{}, "error: if the lines above it are a title, pass --header 2"},
		{"# our pets\npet\nRex\n", options{}, "error: whether line 1 is the header or a comment"},
		{"# our pets\n#\npet\nRex\n", options{}, "pet text: Rex -- our pets -- #"},
		{"---,---\nx,y\n", options{Layout: layout{NoHeader: true}}, "column1 text, column2 text: x|y -- rules"},
		{"x\ny,z\n", options{Layout: layout{NoHeader: true}}, "error: --pad-rows"},
		{"# of pets\n1\n2\n", options{}, "# of pets bigint: 1 / 2"},
		{"a,b\nx,1\n# later\nz\n", options{Layout: layout{PadRows: true}}, "a text, b bigint: x|1 / z|NULL -- # later"},
		{"|a|b|\n|:--|--:|\n|x|1|\n", options{}, "a text, b bigint: x|1 -- rules"},
		{"+---+---+\n| a | b |\n+---+---+\n| 1 | 2 |\n+---+---+\n", options{}, "a bigint, b bigint: 1|2 -- rules"},
		{"a,b\nx,1\n,-----\n______\n---,\n+++,+++\n", options{}, "a text, b text: x|1 / ---|NULL / +++|+++ -- of the header: 2 -- because of"},
		{"a,b\n", options{}, "a text, b text:"},
		{"\n \n", options{}, "error: the file is empty"},
	})
}

func TestFooters(t *testing.T) {
	const body, table = "shop,sales\nA,11\nB,22\nC,104\n", "shop text, sales bigint: A|11 / B|22 / C|104"
	skip := func(rows int) options { return options{Layout: layout{SkipFooter: &rows}} }
	checkAll(t, []textCase{
		{body + "Total,5\n", options{}, "error: pass --skip-footer 1"},
		{body + "TOTAL (all shops),137\n", options{}, "error: pass --skip-footer 1"},
		{body + "All shops,137\n", options{}, "error: line 5"},
		{body + "Norway,137\n", options{}, "error: looks like a total"},
		{body + ",137\n", options{}, "error: looks like a total"},
		{body + "Итого:,137\n\nSource: us,\nmade today\n", options{}, "error: pass --skip-footer 3"},
		{body + "Total,137\n\nSource: us\n\"made\" today\n", skip(3), table},
		{body + "Total,137\nSource: us,\n", skip(1), table + ` / Total|137 -- look like totals are loaded: 1, such as "Total" on line 5`},
		{body + "Total,137\n", skip(0), table + " / Total|137"},
		{body + "Source: us,\n", options{}, "error: looks like a note below the table; pass --skip-footer 1"},
		{body + "(3 rows)\n", options{}, "error: --skip-footer 1"},
		{body + "Total Recall,9\n", options{}, table + " / Total Recall|9 -- may be a total"},
		{body + "Total,137\nAverage,45.7\n", options{}, `error: "Total", looks like a total; pass --skip-footer 2`},
		{body + "Total sales,137\nSource,our survey\nPage,1\n\nmade today\n", options{}, "error: pass --skip-footer 4"},
		{body + "Total,50\nShell,60\n", options{}, table + " / Total|50 / Shell|60 -- look like totals"},
		{"shop,sales\nTotal,33\nA,11\nB,22\n", options{}, "shop text, sales bigint: Total|33 / A|11 / B|22 -- look like totals"},
		{"id,shop,n\n1,A,5\n,A Total,5\n2,B,6\n", options{}, `id bigint, shop text, n bigint: 1|A|5 / NULL|A Total|5 / 2|B|6 -- such as "A Total" on line 3`},
		{"shop,n\nA,1\nB,2\nSubtotal,3\nC,4\nD,5\n", options{}, "shop text, n bigint: A|1 / B|2 / Subtotal|3 / C|4 / D|5 -- look like totals"},
		{"shop\nA\nB\n(2 rows)\n", options{}, "error: pass --skip-footer 1"},
		{body + "__________\n(c) us\n", skip(1), table + " -- rules"},
		{body + "D,\n", options{}, table + " / D|NULL"},
		{"v,n\na,1\nb,2\nc,3\nd,6\n", options{}, "v text, n bigint: a|1 / b|2 / c|3 / d|6"},
	})
}

func TestValues(t *testing.T) {
	dmy, mdy, comma := options{DateOrder: new(types.DMY)}, options{DateOrder: new(types.MDY)}, options{DecimalMark: ','}
	checkAll(t, []textCase{
		{"a,b,c\n1,1,1e-3\n2.5,9223372036854775808,1e3\n", options{}, "a numeric(18,1), b numeric, c double precision: 1.0|1|0.001 / 2.5|9223372036854775808|1000"},
		{"ip;n\n100.200.100.200;1,5\n", options{}, "ip text, n numeric(18,1): 100.200.100.200|1.5"},
		{"phone,version,name\n+4912345678,1.2.10,Nan\n", options{}, "phone text, version text, name text: +4912345678|1.2.10|Nan"},
		{"a,b\n$1.50,5 kg\n", options{}, `a text, b text: $1.50|5 kg -- because of "$1.50" -- because of "5 kg"`},
		{"v\n12E3\n45E1\n", options{}, `v text: 12E3 / 45E1 -- "12E3" on line 2 may be a code`},
		{"v,w\n\"1,200\",a\n\"12,34,567\",b\n", options{}, `v bigint, w text: 1200|a / 1234567|b -- column "v": the marks in "1,200"`},
		{"v,w\n\"1,2\",a\n", options{}, `v numeric(18,1), w text: 1.2|a -- column "v": the comma`},
		{"v,w\n\"1,2\",0.5\n", options{}, `v text, w numeric(18,1): 1,2|0.5 -- column "v" is text`},
		{"v\n0.30000000000000004\n1e-300\n", options{}, "v double precision: 0.30000000000000004 / 1e-300"},
		{"v\n8888888888.8888888\n", options{}, "v numeric: 8888888888.8888888"},
		{"v\n9007199254740993\nNaN\n", options{}, "v numeric: 9007199254740993 / NaN"},
		{"v\n1.0e-400\n", options{}, "v numeric: 0." + strings.Repeat("0", 399) + "10"},
		{"a;b\n1.234;x\n", options{}, `error: "1.234" on line 2 could have decimals or thousands; pass --decimal`},
		{"a;b\n1.234;x\n", comma, "a bigint, b text: 1234|x -- thousands"},
		{"a;b\n1.234;0,5\n", options{}, `a bigint, b numeric(18,1): 1234|0.5 -- column "a"`},
		{"a;b\n1.5;x\n", comma, `a text, b text: 1.5|x -- "a" is text because of "1.5"`},
		{"a\tb\n1.234\tx\n", options{}, "a numeric(18,3), b text: 1.234|x"},
		{"a\tb\n1,234\tx\n", options{}, "error: --decimal"},

		{"a,b,c\n2024-01-02,2024-01-02T03:04:05+02:00,TRUE\n1/13/2024 1:05 PM,2024-01-02 03:04:05 UTC,false\n", options{},
			"a timestamp without time zone, b timestamp with time zone, c boolean: 2024-01-02 00:00:00|2024-01-02 01:04:05+00|t / 2024-01-13 13:05:00|2024-01-02 03:04:05+00|f"},
		{"t,u\n9:05,0A1B2C3D-0000-4000-8000-00000000000f\n", options{}, "t time without time zone, u uuid: 09:05:00|0a1b2c3d-0000-4000-8000-00000000000f"},
		{"v\n01/02/2024\n", options{}, `error: "01/02/2024" on line 2 could have the day or the month first; pass --date-order`},
		{"v\n01/02/2024\n", dmy, "v date: 2024-02-01"},
		{"v\n01.02.2024\n", options{}, "v date: 2024-02-01"},
		{"v\n01.02.2024\n", mdy, "v date: 2024-01-02"},
		{"v\n24-Feb-13\n", options{DateOrder: new(types.YMD)}, "v date: 2024-02-13 -- two-digit"},
		{"v\n13/02/2024\n", mdy, `v text: "13/02/2024" -- is text because of`},
		{"a,b\n01/02/2024,01/13/2024\n", options{}, "a date, b date: 2024-01-02|2024-01-13"},
		{"v\n2030-06-30 23:59:59.9999999\n", options{}, "v text: 2030-06-30 23:59:59.9999999 -- finer than a microsecond"},
		{"v\n2030-06-30 23:59:59.1230000\n", options{}, "v timestamp without time zone: 2030-06-30 23:59:59.123"},

		{"n,land\nNA,NA\n5,US\n", options{}, `n bigint, land text: NULL|NA / 5|US -- are read as NULL -- stays as it is`},
		{"\"n\",\"land\"\n1,NA\n2,\"NA\"\n3,\"US\"\n", options{}, "n bigint, land text: 1|NULL / 2|NA / 3|US -- since text is in quotes"},
		{"n,v\n1,?\n?,x\n", options{Layout: layout{Nulls: []string{"?"}}}, "n bigint, v text: 1|NULL / NULL|x"},
		{"n,v\n\"\",\"\"\n2,\n,\n3,x\n", options{}, `n bigint, v text: NULL|"" / 2|NULL / NULL|NULL / 3|x`},
		{"\"n\",\"v\"\n\"1\",\"\"\n", options{}, "n bigint, v text: 1|NULL -- every field of the file is in quotes"},
		{"\"n\",\"v\"\n\"1\",\"\"\n", options{Layout: layout{Quotes: true}}, `n bigint, v text: 1|""`},
		{"\"n\",\"v\",\n\"1\",\"\",\n", options{}, "n bigint, v text: 1|NULL -- every field of the file is in quotes"},
		{"v\n1\n\n2\n", options{}, "v bigint: 1 / 2 -- --keep-empty-rows"},
		{"v\n1\n\n2\n", options{Layout: layout{KeepEmptyRows: true}}, "v bigint: 1 / NULL / 2"},
		{"n,v\n 1 , a \n", options{}, "n bigint, v text: 1|a -- --keep-spaces"},
		{"n,v\n 1 , a \n", options{KeepSpaces: true}, `n bigint, v text: 1|" a "`},
		{"a,b\nZo\xeb,1\n", options{}, "error: line 2 is not UTF-8"},
		{"a,b\nZo\xeb,1\n", options{Encoding: "windows-1252"}, "a text, b bigint: Zoë|1"},
		{"a,b\nZo\x81,1\n", options{Encoding: "shift_jis"}, "error: line 2 is not in the encoding given"},
		{"a\x00,\x00b\x00", options{}, "error: utf-16le"},
	})
}

func TestGivenTypesChangeNoValue(t *testing.T) {
	with := func(t types.Type, modifier ...int) types.Type {
		t, _ = t.WithModifier(modifier...)
		return t
	}
	amounts, _ := types.ArrayOf(types.NumericOf(5, 1))
	for _, c := range []struct {
		t           types.Type
		value, want string
	}{
		{types.Int4, "007", "7"}, {types.Int4, "12.00", "12"}, {types.Int4, "1.2E3", "1200"}, {types.Int4, "0x1F", "31"},
		{types.Int4, "1.5", "error: would be rounded"}, {types.Int4, "many", `error: "many" on line 2 is no value of type integer`},
		{types.NumericOf(5, 2), "1.2500", "1.25"}, {types.NumericOf(5, 2), "1.255", "error: rounded"}, {types.NumericOf(5, 2), "5e-3", "error: rounded"},
		{types.NumericOf(5, 2), "01.255", "error: rounded"}, {types.NumericOf(5, 2), "1_0.255", "error: rounded"}, {types.NumericOf(5, -2), "150", "error: rounded"},
		{types.Float4, "0.1", "0.1"}, {types.Float4, "16777217", "error: rounded"},
		{types.Float8, "0.10000000000000001", "0.1"}, {types.Float8, "9007199254740993", "error: rounded"},
		{types.Date, "2024-01-02 00:00:00", "2024-01-02"}, {types.Date, "2024-01-02 10:00:00", "error: lose its time"}, {types.Date, "20240102", "2024-01-02"},
		{types.Date, "20240102T1000", "error: lose its time"}, {types.Date, "infinity", "infinity"}, {types.Date, "1 2 2024", "error: --date-order"},
		{types.Timestamp, "2024-01-02 10:00:00Z", "error: lose its zone"}, {types.Timestamp, "2024-01-02 10:00 CET", "error: lose its zone"},
		{types.Timestamp, "Tue Jan 2 10:00:00 CET 2024", "error: lose its zone"}, {types.Timestamp, "2024-01-02 10:00:00.1234567", "error: rounded"},
		{with(types.Timestamp, 0), "2024-01-02 10:00:00.5", "error: rounded"}, {types.Time, "2024-01-02 10:00:00", "error: lose its date"},
		{types.TimestampTZ, "05/06/2024 10:00 CET", "error: --date-order"}, {types.TimestampTZ, "25/06/2024 10:00 Europe/Oslo", "2024-06-25 08:00:00+00"},
		{with(types.Varchar, 2), "abc", "error: too long"}, {amounts, "{1.25}", "error: rounded"}, {amounts, "{1.20}", "{1.2}"},
	} {
		if !strings.HasPrefix(c.want, "error") {
			c.want = fmt.Sprintf("v %s: %s", c.t, c.want)
		}
		check(t, given(c.t), c.want, file("f", "v\n"+c.value+"\n"))
	}
	o := given(types.TimestampTZ)
	o.DateOrder = new(types.DMY)
	check(t, o, "v timestamp with time zone: 2024-06-05 09:00:00+00 / 2024-02-01 00:00:00+00", file("f", "v\n05/06/2024 10:00 CET\n1 2 2024\n"))
	check(t, o, "error: is not written as --date-order says", file("f", "v\n06/25/2024\n"))
	o = given(types.Numeric)
	o.DecimalMark = ','
	check(t, o, "v numeric: 1.5 -- mark decimals", file("f", "v\n\"01,5\"\n"))
	check(t, o, "error: is not written as --decimal says", file("f", "v\n01.500\n"))
	o = given(types.Int4)
	o.Round = true
	check(t, o, "v integer: 2", file("f", "v\n1.5\n"))
}

func TestFilesAreJudgedAsOne(t *testing.T) {
	check(t, options{}, "k text, v numeric(18,1): a|1200.0 / b|3.5 -- thousands", file("1", "k\tv\na\t1.200\n"), file("2", "k\tv\nb\t3,5\n"))
	check(t, options{}, "v date: 2024-02-01 / 2024-02-13", file("1", "v\n01/02/2024\n"), file("2", "v\n13/02/2024\n"))
	check(t, options{}, "v text: 1.50 / 007 -- 2: column", file("1", "v\n1.50\n"), file("2", "v\n007\n"))
	check(t, options{}, "v bigint, w text: NULL|NULL / 1|x -- 1: it lacks the columns [\"w\"] -- NULL", file("1", "v\nNA\n"), file("2", "w,V\nx,1\n"))
	check(t, options{}, `error: 2: its header, which starts with "tom", has none of the columns of 1`, file("1", "pet,kind\nRex,dog\n"), file("2", "Tom,cat\nPol,bird\n"))
	check(t, options{}, "a bigint, a_2 bigint: 1|2 / 1|2", file("1", "A,a\n1,2\n"), file("2", "a,A\n2,1\n"))

	keyed := func(keys ...infer.Key) infer.File {
		f := file("f", "v\n1\n")
		f.Keys = keys
		return f
	}
	check(t, options{}, `v bigint: 1 -- not the "2" of its folder`, keyed(infer.Key{Name: "V", Value: "2"}))
	check(t, options{}, "v bigint, day date, zip text, n numeric(18,3): 1|2024-01-02|007|1.234 / 1|NULL|12|NULL -- lacks",
		keyed(infer.Key{Name: "Day", Value: "2024-01-02"}, infer.Key{Name: "zip", Value: "007"}, infer.Key{Name: "n", Value: "1.234"}),
		keyed(infer.Key{Name: "Day", Null: true}, infer.Key{Name: "zip", Value: "12"}, infer.Key{Name: "v", Value: "1"}))
}

// Past the head and across blocks, rows keep their order and lines their numbers.
func TestLongFiles(t *testing.T) {
	const rows = 45_000
	for _, lineEnd := range []string{"\r\n", "\r"} {
		text := []byte("n,v" + lineEnd)
		for i := range rows {
			text = fmt.Appendf(text, "%d,\"5\"\", and\nso on\"%s", i, lineEnd)
		}
		r, err := read(options{Layout: layout{SkipFooter: new(rows / 2)}}, file("f", string(text)))
		if err != nil || r.rows.Rows != rows/2 {
			t.Fatalf("got %v", err)
		}
		for i := range r.rows.Rows {
			if r.rows.Columns[0].Ints[i] != int64(i) || string(r.rows.Columns[1].Bytes(i)) != "5\", and\nso on" {
				t.Fatalf("row %d is %v", i, r.rows.Row(i))
			}
		}
		check(t, options{}, fmt.Sprintf("error: line %d has 3 fields", 2*rows+2), file("f", string(text)+"1,2,3"+lineEnd+string(text[3:])+"1,2,3"))
		check(t, options{}, fmt.Sprintf("error: line %d, which starts", 2*rows+2), file("f", string(text)+"Total,"))
	}
}
