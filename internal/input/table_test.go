package input

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTablesThatMatchTheCleanOne(t *testing.T) {
	const (
		header = "id,name,city\n"
		body   = "007,Ann,Rome\n8,Bob,Oslo\n"
		clean  = header + body
		title  = "as a title"
	)
	with := func(delimiter string) string { return strings.ReplaceAll(clean, ",", delimiter) }
	want := []string{`007={"id":"007","name":"Ann","city":"Rome"}`, `8={"id":"8","name":"Bob","city":"Oslo"}`}
	readings := map[string]reading{}
	for name, c := range map[string]reading{
		"clean":                      {text: clean},
		"semicolons":                 {text: with(";")},
		"tabs":                       {text: with("\t")},
		"bars":                       {text: with("|")},
		"comma and space":            {text: with(", ")},
		"named delimiter":            {text: with("§"), opts: Options{Delimiter: "§"}},
		"spelled tab":                {text: with("\t"), opts: Options{Delimiter: `\t`}},
		"sep line":                   {text: "sep=^\r\n" + with("^")},
		"quoted sep line":            {text: byteOrderMark + "\"sep=;\"\n" + with(";")},
		"all quoted":                 {text: `"id";"name";"city"` + "\n" + `"007";"Ann";"Rome"` + "\n" + `"";"";""` + "\n" + `"8";"Bob";"Oslo" `},
		"empty rows":                 {text: "\n,,\n" + header + ",,\n" + body + ",,\n,,\n"},
		"trailing delimiters":        {text: strings.ReplaceAll(clean, "\n", ",\n")},
		"the same, in the body":      {text: header + strings.ReplaceAll(body, "\n", ",\n")},
		"the same, in the header":    {text: "id,name,city,\n" + body},
		"spaces in the header":       {text: " id ,name , city\n" + body},
		"title":                      {text: "Report\n" + clean, warning: title},
		"padded title":               {text: "Report,,\n,,\n" + clean, warning: title},
		"title with a comma":         {text: "Report, March\n\n" + clean, warning: title},
		"title that names the key":   {text: "ID\n" + clean, warning: title},
		"comments":                   {text: "# Exported: today, at noon\n# Source: here\n" + clean, warning: title},
		"title and semicolons":       {text: "Report, March\n" + with(";"), warning: title},
		"title, with the first line": {text: "a,b,c\n\"\n" + clean, opts: Options{FirstLine: 3}},
		"two files joined": {
			text: header + "007,Ann,Rome\n" + byteOrderMark + header + "8,Bob,Oslo\n", warning: "repeats the header (line 3)",
		},
	} {
		for _, key := range []string{"", "1", "id", " ID"} {
			c.name, c.want, c.opts.Key = "a.csv", want, key
			readings[name+", --key="+key] = c
		}
	}
	checkReadings(t, readings)
}

func TestTables(t *testing.T) {
	second := Options{Value: "2"}
	checkReadings(t, map[string]reading{
		"line ends in quotes": {
			name: "a.csv", text: "k,v\r\na,\"1\r\n2\n\n3\r4\"\r\nb,\"\"\"x\"\", y\"\r\n", opts: second,
			want: []string{"a=1\r\n2\n\n3\r4", `b="x", y`},
		},
		"a quote in plain text": {name: "a.tsv", text: "k\tv\na\t5\" disk\n", opts: second, want: []string{`a=5" disk`}},
		"escaped quotes": {
			name: "a.csv", text: "k,v\n" + `a,"say \"hi\", \\ \n"` + "\n" + `b,5\" disk`, opts: Options{Value: "v", Escape: `\`},
			want: []string{`a=say "hi", \ \n`, `b=5" disk`},
		},
		"fields in a comment": {
			name: "a.tsv", text: "#Version: 1.0\n#Fields: k v\na\t1\n#Fields: v k\n2\tb\n", opts: Options{Key: "k", Value: "v"},
			want: []string{"a=1", "b=2"},
		},
		"fields, and the first row's line": {
			name: "a.tsv", text: "#Version: 1.0\n#Fields: k v\na\t1\n", opts: Options{Value: "2", FirstLine: 3}, want: []string{"a=1"},
		},
		"no quotes": {
			name: "a.tsv", text: "k\tv\n\"a\t\"b\" c\n", opts: Options{Value: "v", NoQuotes: true}, want: []string{`"a="b" c`},
		},
		"stray quotes": {
			name: "a.tsv", text: "k\tv\na\t\"x\nb\ty\"\n", opts: second, want: []string{"a=x\nb\ty"}, warning: "--no-quotes",
		},
		"space, then a quote": {name: "a.csv", text: "k, v\na, \"x, y\"\n", opts: second, want: []string{"a=x, y"}},
		"values keep spaces":  {name: "a.csv", text: "k,v\n a , x \n", opts: Options{Value: "v", Trim: true}, want: []string{"a= x "}},
		"decimal commas":      {name: "a.csv", text: "k;v\na;1,5\nb;2,5\n", opts: second, want: []string{"a=1,5", "b=2,5"}},
		"commas in a TSV":     {name: "a.tsv", text: "k\tv,w\na\t1,5\n", opts: second, want: []string{"a=1,5"}},
		"the name settles it": {name: "a.csv", text: "k;v,w\na;1,5\n", opts: Options{Key: "k", Value: "2"}, want: []string{"a=1,5"}},
		"no header": {
			name: "a.csv", text: "1,\"a\"\"\\\"\n2,\n", opts: Options{NoHeader: true},
			want: []string{`1=["1","a\"\\"]`, `2=["2",""]`},
		},
		"loose name": {
			name: "a.csv", text: "Name,User ID\nx,7\n", opts: Options{Key: "user_id", Value: "NAME"}, want: []string{"7=x"},
		},
		"exact name first": {name: "a.csv", text: "ID,id\nx,7\n", opts: Options{Key: "id", Value: "ID"}, want: []string{"7=x"}},
		"a year as a name": {name: "a.csv", text: "k,2024\na,7\n", opts: Options{Key: "k", Value: "2024"}, want: []string{"a=7"}},
		"repeated names": {
			name: "a.csv", text: "k,v,v,v_3,\na,1,2,3,4\n", want: []string{`a={"k":"a","v":"1","v_3_":"2","v_3":"3","5":"4"}`},
		},
		"an unnamed index": {
			name: "a.csv", text: ",v,w\n0,a,b\n1,c,d\n", opts: second, want: []string{"0=a", "1=c"},
			warning: `the first key is "0"`,
		},
		"groups above names": {
			name: "a.csv", text: "Who,,Where\nid,name,city\n7,Ann,Rome\n", opts: Options{Key: "id", Value: "city"},
			want: []string{"7=Rome"}, warning: `line 2 ("id", "name", "city") was taken`,
		},
		"ragged": {
			name: "a.csv", text: "k,v\na\nb,2\n", opts: Options{Ragged: true},
			want: []string{`a={"k":"a","v":""}`, `b={"k":"b","v":"2"}`},
		},
		"ragged, no header": {
			name: "a.csv", text: "a,1\nb,2,3\n", opts: Options{Ragged: true, NoHeader: true},
			want: []string{`a=["a","1"]`, `b=["b","2","3"]`},
		},
		"empty key": {name: "a.csv", text: "k,v\n,1\n", opts: second, want: []string{"=1"}, warning: "empty key (line 2)"},
		"one column": {
			name: "a.csv", text: "k\na\nb;c\nd\n", opts: Options{KeysOnly: true}, want: []string{"a=", "b;c=", "d="},
			warning: "--no-header",
		},
		"numbers in the header": {name: "a.csv", text: "ann,30\nbob,25\n", opts: second, want: []string{"bob=25"}, warning: "--no-header"},
		"totals": {
			name: "a.csv", text: "k,v\na,1\nTotal:,1\n,\n", opts: second, want: []string{"a=1", "Total:=1"},
			warning: "row of totals",
		},
		"total as a key": {name: "a.csv", text: "k,v\ntotal,1\na,1\n", opts: second, want: []string{"total=1", "a=1"}},
		"one column of a TSV": {
			name: "a.tsv", text: "k\na, b\nc, d\n", opts: Options{KeysOnly: true}, want: []string{"a, b=", "c, d="},
			warning: "--no-header",
		},
		"one column, by name": {
			name: "a.csv", text: "k\na;b\nc;d\n", opts: Options{Key: "k", KeysOnly: true}, want: []string{"a;b=", "c;d="},
		},
		"a header with a hash": {name: "a.csv", text: "#,v,w\n1,a,\n2,b,c\n", opts: second, want: []string{"1=a", "2=b"}},
		"header only":          {name: "a.csv", text: "k,v\n", warning: "no row follows"},
		"empty file":           {name: "a.csv"},
		"hex values": {
			name: "a.csv", text: "k,v\nff,0001\n", opts: Options{Value: "v", Hex: true, HexValues: true},
			want: []string{"\xff=\x00\x01"},
		},
	})
}

func TestWhatIsAssumedOfAHeaderIsStated(t *testing.T) {
	const (
		people = "eve@example.org,Eve\nzoe@example.org,Zoe\n"
		frame  = ",sku,size\n0,s1,L\n"
		report = "Sales,,,\n,,,\nsku,size,price,\n,,net,gross\ns1,L,4,5\n"
	)
	for _, c := range []struct {
		text string
		opts Options
		want string
	}{
		{people, Options{}, `line 1 ("eve@example.org", "Eve") was taken as the header`},
		{people, Options{Key: "1", Value: "2"}, `the first key is "zoe@example.org"; pass --no-header`},
		{people, Options{KeysOnly: true}, "was taken as the header"},
		{people, Options{NoHeader: true}, ""},
		{people, Options{FirstLine: 1}, ""},
		{frame, Options{}, `the key is column 1 (""), and the first key is "0"`},
		{frame, Options{Value: "size"}, `the first key is "0"; --key chooses`},
		{frame, Options{Key: "sku"}, ""},
		{report, Options{}, `the key is column 1 ("Sales"), and the first key is "sku"`},
	} {
		_, warnings, err := readAll("a.csv", strings.NewReader(c.text), c.opts)
		if err != nil || (len(warnings) == 0) != (c.want == "") || c.want != "" && !strings.Contains(warnings[0], c.want) {
			t.Errorf("%q with %+v: %q, %v; want %q", c.text, c.opts, warnings, err, c.want)
		}
	}
}

func TestTablesThatAreBadOrAmbiguous(t *testing.T) {
	checkRefusals(t, map[string]refusal{
		"short row":                  {name: "a.csv", text: "k,v\na,\"1\n2\"\nb\n", line: 4, mentions: "--ragged"},
		"long row":                   {name: "a.csv", text: "k,v\na,1\nb,Smith, J\nc,3\n", line: 3, mentions: "quote a field"},
		"shifted onto an empty cell": {name: "a.csv", text: "k,v,w\na,1,\nb,Smith, J,\nc,3,\n", line: 3, mentions: "quote a field"},
		"long row, ragged": {
			name: "a.csv", text: "k,v\na,1\nb,2,3\nc,4\n", opts: Options{Ragged: true}, line: 3, mentions: "quote a field",
		},
		"no key, ragged": {
			name: "a.csv", text: "v,k\na,1\nb\n", opts: Options{Key: "k", Ragged: true}, line: 3, mentions: "column 2",
		},
		"a backslash":            {name: "a.csv", text: "k,v\n" + `a,"say \"hi\""`, line: 2, mentions: "--escape"},
		"a last backslash":       {name: "a.csv", text: "k,v\n" + `a,"5\""`, line: 2, mentions: "--escape"},
		"another header":         {name: "a.csv", text: "id,name\n1,Ann\nname,id\nBob,2\n", line: 3, mentions: "another header"},
		"a title above data":     {name: "a.csv", text: "# Report\n1,a\n2,b\n", line: 1, mentions: "--no-header --first-line 2"},
		"open quote":             {name: "a.csv", text: "k,v\na,\"1\nb,2\n", line: 2, mentions: "never closes"},
		"text after a quote":     {name: "a.csv", text: "k,v\na,\"1\" x\n", line: 2, mentions: "--no-quotes"},
		"two delimiters":         {name: "a.csv", text: "k;v,w\na;1,5\n", line: 1, mentions: "--delimiter"},
		"one column, or bars":    {name: "a.csv", text: "a|1\nb|2\n", opts: Options{NoHeader: true}, line: 1, mentions: "--delimiter"},
		"one column, or a title": {name: "a.csv", text: "name\nSmith, John\nDoe, Jane\n", line: 1, mentions: "--first-line 2"},
		"groups, or gaps":        {name: "a.csv", text: "Who,,Where\nid,name,city\n7,Ann,Rome\n", line: 1, mentions: "--first-line 2"},
		"title above years":      {name: "a.csv", text: "Report,,\nk,2023,2024\na,1,2\n", line: 1, mentions: "--first-line 2"},
		"title, no header": {
			name: "a.csv", text: "Report\n1,a\n2,b\n", opts: Options{NoHeader: true}, line: 2, mentions: "--first-line",
		},
		"data for a header":    {name: "a.csv", text: "007,a\n008,b\n", line: 1, mentions: "--no-header"},
		"unknown column":       {name: "a.csv", text: "k,v\na,1\n", opts: Options{Key: "id"}, line: 1, mentions: `"k", "v"`},
		"a cell is not a name": {name: "a.csv", text: "k,v\nid,1\nb,2\n", opts: Options{Key: "id"}, line: 1, mentions: "no column"},
		"column 0":             {name: "a.csv", text: "k,v\na,1\n", opts: Options{Key: "0"}, line: 1, mentions: "numbered from 1"},
		"column 3 of 2": {
			name: "a.csv", text: "a,1\n", opts: Options{Value: "3", NoHeader: true}, line: 1, mentions: "--value",
		},
		"two columns of a name": {name: "a.csv", text: "k,k\na,1\n", opts: Options{Key: "k"}, line: 1, mentions: "a number"},
		"a name with no header": {name: "a.csv", text: "a,1\n", opts: Options{Key: "k", NoHeader: true}, mentions: "--no-header"},
		"long delimiter":        {name: "a.csv", text: "a,1\n", opts: Options{Delimiter: "::"}, mentions: "one character"},
	})
}

func TestAnyQuotedTableSurvives(t *testing.T) {
	cell := rapid.StringOfN(rapid.RuneFrom([]rune("a1 é,;\t\"\r\n\\")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		delimiter := rapid.SampledFrom([]string{",", ";", "\t"}).Draw(t, "delimiter")
		ending := rapid.SampledFrom([]string{"\n", "\r\n", "\r"})
		quote := func(s string) string {
			if strings.ContainsAny(s, delimiter+"\"\r\n") {
				return `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
			}
			return s
		}
		text, want := "k"+delimiter+"v"+ending.Draw(t, "ending"), []string(nil)
		for range rapid.IntRange(0, 8).Draw(t, "rows") {
			key, value := cell.Draw(t, "key")+"x", cell.Draw(t, "value")
			text += quote(key) + delimiter + quote(value) + ending.Draw(t, "ending")
			want = append(want, key+"="+value)
		}
		got, _, err := readAll("a.csv", strings.NewReader(text), Options{Key: "k", Value: "v"})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, %v; want %q", text, got, err, want)
		}
	})
}
