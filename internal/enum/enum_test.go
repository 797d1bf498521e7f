package enum_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/dynamic"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/segment"
)

func checkNames[T interface {
	~uint8
	fmt.Stringer
}](t *testing.T, names map[T]string) {
	t.Helper()
	for i := range 256 {
		v, back := T(i), T(255)
		data, err := json.Marshal(v)
		name, known := names[v]
		if !known {
			if !errors.Is(err, fault.ErrInvalid) || v.String() == "" {
				t.Errorf("%T %d prints as %q and encodes as %s, %v", v, i, v, data, err)
			}
			continue
		}
		err = errors.Join(err, json.Unmarshal(data, &back))
		if err != nil || string(data) != `"`+name+`"` || v.String() != name || back != v {
			t.Errorf("%T %d prints as %q, encodes as %s and comes back as %d: %v", v, i, v, data, uint8(back), err)
		}
	}
	v := T(1)
	if err := json.Unmarshal([]byte(`"other"`), &v); !errors.Is(err, fault.ErrInvalid) || v != 1 {
		t.Errorf("an unknown name gives %T %d, %v", v, uint8(v), err)
	}
}

func TestPublicEnumerations(t *testing.T) {
	checkNames(t, map[bloomblock.Kind]string{0: "", 1: "bloom", 2: "blocked", 3: "ribbon"})
	checkNames(t, map[dynamic.Kind]string{0: "", 16: "dynamic-bloom", 17: "counting", 18: "scalable", 19: "cuckoo"})
	checkNames(t, map[segment.Compression]string{0: "", 1: "none", 2: "s2", 3: "zstd"})
	checkNames(t, map[segment.State]string{0: "absent", 1: "present", 2: "deleted"})
	checkNames(t, map[segment.Part]string{0: "", 1: "data", 2: "index", 3: "filter", 4: "footer", 5: "summary", 6: "filter_copy"})
}
