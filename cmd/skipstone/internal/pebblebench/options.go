package pebblebench

import (
	"runtime"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/internal/bench/rig"
)

// sizes are what Pebble takes from the store that it is compared with.
type sizes struct {
	bitsPerKey int
	cacheBytes int64
}

func sizesOf(data rig.Data) sizes { return sizes{data.BitsPerKey, data.CacheBytes} }

// options are the settings under which Pebble's point lookups were fastest.
// Its row format, Snappy, and one flat index per table were each slower or level.
func options(size sizes, fs vfs.FS) *pebble.Options {
	opts := &pebble.Options{
		FS:                          fs,
		FormatMajorVersion:          pebble.FormatNewest,
		CacheSize:                   size.cacheBytes,
		MaxOpenFiles:                16384,
		DisableAutomaticCompactions: true,
		DisableTableStats:           true,
		L0StopWritesThreshold:       1 << 30,
		Logger:                      silent{pebble.DefaultLogger},
	}
	opts.Experimental.ReadSamplingMultiplier = -1
	opts.Levels[0] = pebble.LevelOptions{
		FilterPolicy:   bloom.FilterPolicy(size.bitsPerKey),
		IndexBlockSize: 256 << 10,
		Compression:    func() *block.CompressionProfile { return block.FastestCompression },
	}
	opts.EnsureDefaults()
	return opts
}

// compactedTableBytes is the size of table to compact into. An iterator pays
// for every change of table, so larger is faster, until a filter crowds its
// shard of the cache and has to be read again for each lookup.
func compactedTableBytes(totalBytes, filterBytes, cacheBytes int64) int64 {
	shardBytes := max(cacheBytes/int64(4*runtime.GOMAXPROCS(0)), 4<<20)
	tableFilterBytes := float64(shardBytes) / 4
	bytesPerFilterByte := float64(totalBytes) / float64(max(filterBytes, 1))
	return max(2<<20, int64(tableFilterBytes*bytesPerFilterByte))
}

// silent drops Pebble's log. Errors also reach the call that met them.
type silent struct{ pebble.Logger }

func (silent) Infof(string, ...any)  {}
func (silent) Errorf(string, ...any) {}
