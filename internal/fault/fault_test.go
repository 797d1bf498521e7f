package fault

import (
	"context"
	"errors"
	"io/fs"
	"testing"
)

func TestEachErrorHasOneClass(t *testing.T) {
	classes := []error{ErrDamaged, ErrNewerVersion, ErrIO, ErrInvalid, ErrClosed}
	for name, c := range map[string]struct{ err, want error }{
		"damaged":            {Damaged("f", 1, "bad"), ErrDamaged},
		"newer":              {Newer("f", 1, "segment", 2, 1), ErrNewerVersion},
		"io":                 {IO("f", 1, fs.ErrPermission), ErrIO},
		"invalid":            {Invalid("bad"), ErrInvalid},
		"damage through IO":  {IO("f", 1, Damaged("f", 1, "bad")), ErrDamaged},
		"cancelled, through": {IO("f", 1, context.Canceled), nil},
	} {
		for _, class := range classes {
			if got, want := errors.Is(c.err, class), errors.Is(c.want, class); got != want {
				t.Errorf("%s: Is(%v) = %v, want %v", name, class, got, want)
			}
		}
	}
}

func TestAtPlacesOnlyUnplacedErrors(t *testing.T) {
	placed := At("a.seg", 100, Damaged("", 8, "bad"))
	for _, err := range []error{placed, At("b.seg", 5, placed)} {
		if e, ok := errors.AsType[*Error](err); !ok || e.File != "a.seg" || e.Offset != 108 {
			t.Errorf("got %v, want a.seg at offset 108", err)
		}
	}
}
