package storagetest

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/vfs"
)

func TestPowerLossTakesWhatWasNotSynced(t *testing.T) {
	const gone = "no file"
	for name, c := range map[string]struct {
		skip     []string
		failSync bool
		want     []string // sorted
	}{
		"all synced":           {want: []string{"ab"}},
		"not the bytes":        {skip: []string{"sync d/f.tmp"}, want: []string{"", "\x00\x00", "a", "a\x00", "ab"}},
		"not the name":         {skip: []string{"sync directory d"}, want: []string{"ab", gone}},
		"not the directory":    {skip: []string{"sync directory ."}, want: []string{"ab", gone}},
		"a sync after failure": {failSync: true, want: []string{"\x00\x00"}},
	} {
		disk := NewDisk()
		fsys := disk.Mount(func(call *Call) error {
			if call.Op == Sync && c.failSync {
				c.failSync = false
				return errors.New("failed")
			}
			return call.Do()
		})
		step := func(what string, do func() error) {
			if !slices.Contains(c.skip, what) && do() != nil {
				Must(t, do())
			}
		}
		Must(t, fsys.Mkdir("d", 0o777))
		w, err := fsys.Create("d/f.tmp")
		Must(t, err)
		_, err = w.Write([]byte("ab"))
		Must(t, err)
		step("sync d/f.tmp", w.Sync)
		Must(t, fsys.Rename("d/f.tmp", "d/f"))
		step("sync directory d", func() error { return fsys.SyncDir("d") })
		step("sync directory .", func() error { return fsys.SyncDir(".") })

		read := func(fsys vfs.FS) string {
			if data, err := fsys.ReadFile("d/f"); err == nil {
				return string(data)
			}
			return gone
		}
		seen := map[string]bool{read(disk.LosePower(nil).Mount(nil)): true}
		chance := rand.New(rand.NewPCG(1, 1))
		for range 200 {
			seen[read(disk.Clone().LosePower(chance).Mount(nil))] = true
		}
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, c.want) {
			t.Errorf("%s: came back as %q, want %q", name, got, c.want)
		}
		if got := read(disk.Clone().Mount(nil)); got != "ab" {
			t.Errorf("%s: a kill left %q", name, got)
		}
	}
}
