package report

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/store"
)

func TestVerdicts(t *testing.T) {
	damaged := NewFault("a", fault.Damaged("a", 8, "bad"), RepairRestore)
	newer := NewFault("b", fault.Newer("b", 0, "segment", 9, 2), RepairRestore)
	for name, c := range map[string]struct {
		v       Verification
		verdict string
		class   error
	}{
		"all is well":       {Verification{OK: true}, "sound", nil},
		"an omission":       {Verification{OK: true, NotChecked: []Omission{{"log", "unread"}}}, "not_checked", nil},
		"only a newer file": {Verification{Faults: Faults{newer}}, "not_checked", fault.ErrNewerVersion},
		"damage beside it":  {Verification{Faults: Faults{newer, damaged}}, "damaged", fault.ErrDamaged},
	} {
		if c.v.Verdict() != c.verdict || !errors.Is(c.v.Faults.Class(), c.class) {
			t.Errorf("%s: got %s and %v, want %s and %v", name, c.v.Verdict(), c.v.Faults.Class(), c.verdict, c.class)
		}
	}
}

func TestAVerificationHasNoNullList(t *testing.T) {
	const want = `{"ok":true,"verdict":"sound","files":1,"bytes":2,"not_checked":[],"faults":[]}`
	got, err := json.Marshal(&Verification{OK: true, Files: 1, Bytes: 2, Noun: "segment"})
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
}

func TestEachFaultOfAStoreGetsItsRepair(t *testing.T) {
	const rebuild = "skipstone rebuild s --damaged-only"
	for _, c := range []struct {
		file       string
		repairable bool
		want       string
	}{
		{"filters/a.route", true, rebuild},
		{"filters/a.route", false, "restore the damaged segments, and then " + rebuild},
		{"segments/a.seg", true, rebuild},
		{"segments/a.seg", false, RepairRestore},
	} {
		found := store.Fault{File: c.file, Err: fault.Damaged(c.file, 8, "bad"), Repairable: c.repairable}
		got := Place{Path: "s"}.Faults([]store.Fault{found})[0]
		if got.Repair != c.want || strings.Count(got.String(), c.file) != 1 {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
