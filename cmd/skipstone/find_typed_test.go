package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"github.com/skipstone/skipstone/internal/test/storagetest"
)

func writeColumn(t *testing.T, path string, node parquet.Node, values ...parquet.Value) {
	var out bytes.Buffer
	w := parquet.NewWriter(&out, parquet.NewSchema("row", parquet.Group{"id": node}))
	for _, v := range values {
		must(w.WriteRows([]parquet.Row{{v.Level(0, 0, 0)}}))
	}
	storagetest.Must(t, w.Close())
	storagetest.Must(t, os.WriteFile(path, out.Bytes(), 0o666))
}

func TestKeysAreFoundAsTypedWhereFilesDisagree(t *testing.T) {
	t.Parallel()
	dir, idx, id := t.TempDir(), filepath.Join(t.TempDir(), "index"), uuid.MustParse("123e4567-e89b-12d3-a456-426614174000")
	write := func(name string, node parquet.Node, values ...parquet.Value) {
		writeColumn(t, filepath.Join(dir, name+".parquet"), node, values...)
	}
	text := func(s string) parquet.Value { return parquet.ByteArrayValue([]byte(s)) }
	write("int8", parquet.Int(8), parquet.Int32Value(7), parquet.Int32Value(-1))
	write("text", parquet.String(), text("7"), text("007"), text(id.String()), text("2024-02-29"))
	runWith(t, "", exitDone, "index", idx, dir)
	// The index has seen none of these types.
	write("uint64", parquet.Uint(64), parquet.Int64Value(7), parquet.Int64Value(-1))
	write("decimal", parquet.Decimal(2, 9, parquet.Int32Type), parquet.Int32Value(700), parquet.Int32Value(150))
	write("uuid", parquet.UUID(), parquet.FixedLenByteArrayValue(id[:]))
	write("date", parquet.Date(), parquet.Int32Value(19782))
	write("bytes", parquet.Leaf(parquet.ByteArrayType), text("\x00\xff"))

	for _, when := range []string{"uncovered", "covered"} {
		for key, want := range map[string]string{
			"7": "decimal int8 text uint64", "007": "decimal int8 text uint64", "07": "decimal int8 uint64", "1.50": "decimal",
			"-1": "int8", "18446744073709551615": "uint64", "2024-02-29": "date text",
			id.String(): "text uuid", strings.ToUpper(id.String()): "text uuid", fmt.Sprintf("0x%x", id[:]): "text uuid",
			"0x00ff": "bytes",
		} {
			out := runWith(t, "", exitDone, "find", idx, fmt.Sprint("--hex=", strings.HasPrefix(key, "0x")), "--", key)
			var got []string
			for line := range strings.Lines(string(out)) {
				name, _, _ := strings.Cut(line, ".parquet")
				got = append(got, filepath.Base(name))
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s, %s is in %q, want %q", when, key, got, want)
			}
		}
		runWith(t, "", exitDone, "index", idx)
	}

	write("float", parquet.Leaf(parquet.DoubleType), parquet.DoubleValue(7))
	runWith(t, "", exitDone, "index", idx)
	if out := runWith(t, "", exitDone, "find", idx, "7"); !bytes.Contains(out, []byte("float.parquet")) {
		t.Errorf("7 does not find the float: %s", out)
	}
}

// largeFile has the ids k0 to k19999, in about 8 MB and 20 parts or more.
func largeFile(t *testing.T, name string) []byte {
	rows := make([]lakeRow, 20_000)
	for i := range rows {
		rows[i] = lakeRow{ID: fmt.Sprint("k", i), Pad: strings.Repeat("x", 400)}
	}
	if filepath.Ext(name) != ".parquet" {
		return encodeRows(name, rows)
	}
	var groups bytes.Buffer
	storagetest.Must(t, parquet.Write(&groups, rows, parquet.MaxRowsPerRowGroup(1000)))
	return groups.Bytes()
}

func TestAHitReadsOnePartOfALargeFile(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a.jsonl", "a.csv", "a.parquet"} {
		data := largeFile(t, name)
		path := filepath.Join(t.TempDir(), name)
		storagetest.Must(t, os.WriteFile(path, data, 0o666))
		runWith(t, "", exitDone, "index", path+".index", path, "--key", "id", "--wasted-reads", "1e-9")
		out := runWith(t, "", exitDone, "find", path+".index", "k15000", "--json", "--stats")
		var last struct{ Stats map[string]int }
		storagetest.Must(t, json.Unmarshal(out[bytes.IndexByte(out, '\n'):], &last))
		if read := last.Stats["bytes_read"]; read == 0 || read > len(data)/4 || last.Stats["index_reads"] > 2 {
			t.Errorf("%s, of %d bytes: %v", name, len(data), last.Stats)
		}
	}
}
