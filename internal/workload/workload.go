// Package workload generates the standard benchmark data: random 16-byte keys,
// so that every segment spans the whole key range, and JSON values of about
// 100 bytes.
package workload

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
)

// The standard workload's shape and settings.
const (
	KeyBytes    = 16
	SegmentKeys = 20_000
	BitsPerKey  = 20
	CacheBytes  = 256 << 20
)

// scramble is a bijection unrelated to the filters' own mix, so that the keys
// cannot favour them.
func scramble(x uint64) uint64 {
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}

// Key appends key number i, for i below 2⁶². Different numbers give different keys.
func Key(dst []byte, i uint64) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, scramble(i+1))
	return binary.LittleEndian.AppendUint64(dst, scramble(^i))
}

// AbsentKey appends absent key number i. It looks like any key of the workload, and
// is none of them.
func AbsentKey(dst []byte, i uint64) []byte { return Key(dst, 1<<62+i) }

// Keys returns the first n keys of Key or AbsentKey, adjacent in memory.
func Keys(n int, key func(dst []byte, i uint64) []byte) [][]byte {
	keys := make([][]byte, n)
	keyBytes := len(key(nil, 0))
	text := make([]byte, 0, n*keyBytes)
	for i := range keys {
		start := len(text)
		text = key(text, uint64(i))
		keys[i] = slices.Clip(text[start:])
	}
	return keys
}

// Value appends the value of key, which is key number i.
func Value(dst, key []byte, i uint64) []byte {
	team := i % 977
	dst = append(dst, `{"id":"`...)
	dst = hex.AppendEncode(dst, key)
	dst = append(dst, `","state":"active","region":"eu-west","owner":"team-0`...)
	dst = append(dst, byte('0'+team/100), byte('0'+team/10%10), byte('0'+team%10))
	dst = append(dst, `","n":`...)
	dst = strconv.AppendUint(dst, i%SegmentKeys, 10)
	return append(dst, '}')
}

// Each gives set the n records from number first on, and stops at its first
// error. A record's bytes are valid during the call.
func Each(first, n uint64, set func(key, value []byte) error) error {
	var key, value []byte
	for i := first; i < first+n; i++ {
		key = Key(key[:0], i)
		value = Value(value[:0], key, i)
		if err := set(key, value); err != nil {
			return err
		}
	}
	return nil
}

// SortedRecords returns the n records from number first on, in key order.
func SortedRecords(first uint64, n int) (keys, values [][]byte) {
	type record struct {
		key    [KeyBytes]byte
		number uint64
	}
	records := make([]record, n)
	for i := range records {
		records[i].number = first + uint64(i)
		Key(records[i].key[:0], records[i].number)
	}
	slices.SortFunc(records, func(a, b record) int { return bytes.Compare(a.key[:], b.key[:]) })

	const maxValueBytes = 112
	keys = make([][]byte, n)
	values = make([][]byte, n)
	text := make([]byte, 0, n*maxValueBytes)
	for i := range records {
		keys[i] = records[i].key[:]
		start := len(text)
		text = Value(text, keys[i], records[i].number)
		values[i] = slices.Clip(text[start:])
	}
	return keys, values
}

// MixedSizes returns the same log-uniform record counts, from 1,000 to
// 100,000, on every call.
func MixedSizes(segments int) []int {
	random := rand.New(rand.NewPCG(1, 2))
	sizes := make([]int, segments)
	for i := range sizes {
		sizes[i] = int(1000 * math.Pow(100, random.Float64()))
	}
	return sizes
}
