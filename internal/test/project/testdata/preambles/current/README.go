package p

import "github.com/cockroachdb/pebble/v2"

var opts *pebble.Options
