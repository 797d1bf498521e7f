package columns_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

// Pebble copies keys out of a columnar block without checking either of these,
// and would overwrite the heap.
func TestColumnsThatWouldOverrunABuffer(t *testing.T) {
	opts := sstable.WriterOptions{Compression: sstable.NoCompression, TableFormat: sstable.TableFormatMax}
	descending := ssttest.TableOf(t, opts, ssttest.SampleRecords(10)[1:])
	const longestKeyBytes, columnsHeaderBytes = 4, 7
	firstColumn := binary.LittleEndian.Uint32(descending[longestKeyBytes+columnsHeaderBytes+1:])
	descending[firstColumn+2+3] = 0 // past the bundle size and the offsets' width
	understated := ssttest.CockroachTable(t, opts, 3)
	understated[1] -= 5 // past the schema's header
	for name, data := range map[string][]byte{"descending offsets": descending, "understated longest key": understated} {
		ssttest.Reseal(data, ssttest.MustOpen(t, data).Data[0].Handle)
		faults, err := ssttest.VerifyBytes(data)
		if len(faults) != 1 || err != nil || !strings.Contains(faults[0].Err.Error(), "at offset 0") {
			t.Errorf("%s: %v, %v", name, faults, err)
		}
	}
}
