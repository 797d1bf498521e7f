package s3

import (
	"fmt"
	"testing"
)

func FuzzContentRange(f *testing.F) {
	for _, seed := range []string{"bytes 0-99/100", "bytes 5-5/*", "bytes */100", "bytes 9-1/10", "bytes 0-9223372036854775807/*", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		r, ok := parseContentRange(header)
		if !ok {
			return
		}
		if r.first < 0 || r.last-r.first+1 <= 0 || (r.hasSize && r.size <= r.last) {
			t.Fatalf("%q gave the impossible range %+v", header, r)
		}
		again, _ := parseContentRange(fmt.Sprintf("bytes %d-%d/*", r.first, r.last))
		if again != (contentRange{first: r.first, last: r.last}) {
			t.Fatalf("%+v came back as %+v", r, again)
		}
	})
}
