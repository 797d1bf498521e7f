package p

import (
	"github.com/cockroachdb/pebble/v2"
	"github.com/prometheus/client_golang/prometheus"
)

var (
	opts     *pebble.Options
	registry *prometheus.Registry
	dir      string
	key      string
	file     *os.File
	s        *store.Store
)

var kv struct {
	memtable map[string]struct {
		value   string
		deleted bool
	}
	manifest []struct {
		Name    string
		Summary []byte
	}
	reader *lookup.Reader
}
