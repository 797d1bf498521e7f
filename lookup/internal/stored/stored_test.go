package stored_test

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
)

var errDown = errors.New("the storage is down")

func filesOn(t *testing.T, mem *storagetest.Mem, hook storagetest.Hook) *stored.Files {
	t.Helper()
	files, err := stored.New(storagetest.Intercept(mem, hook))
	storagetest.Must(t, err)
	return files
}

func TestAShortWriteFailsTheUploadAndLeavesNoFile(t *testing.T) {
	mem := storagetest.NewMem()
	files := filesOn(t, mem, func(call *storagetest.Call) error {
		call.Data = call.Data[:len(call.Data)/2]
		return call.Do()
	})
	upload, err := files.Create(t.Context(), "segments/a")
	storagetest.Must(t, err)
	_, err = upload.Write([]byte("four"))
	err = upload.Finish(t.Context(), err)
	storagetest.WantError(t, "the upload", err, io.ErrShortWrite)
	if !errors.Is(err, fault.ErrIO) || !strings.Contains(err.Error(), "segments/a") || len(mem.Names()) > 0 {
		t.Errorf("the error is %q, and the files are %q", err, mem.Names())
	}
}

func TestRemoveGoesOnPastAFailure(t *testing.T) {
	mem := storagetest.NewMem()
	names := []string{"a", "b", "c"}
	for _, name := range names {
		mem.Put(name, nil)
	}
	files := filesOn(t, mem, func(call *storagetest.Call) error {
		if call.Name == "a" {
			return errDown
		}
		return call.Do()
	})
	storagetest.WantError(t, "Remove", files.Remove(t.Context(), names), errDown)
	if !slices.Equal(mem.Names(), names[:1]) {
		t.Errorf("%q are left", mem.Names())
	}
}

func TestAListedFileThatIsMissingIsDamageAndAnOutageIsNot(t *testing.T) {
	missing := filesOn(t, storagetest.NewMem(), func(call *storagetest.Call) error { return call.Do() })
	err := missing.File("a").ReadAt(t.Context(), make([]byte, 1), 0)
	if !errors.Is(err, fault.ErrDamaged) || !errors.Is(err, fs.ErrNotExist) || stored.IsTransient(err) {
		t.Errorf("a missing file gave %v", err)
	}
	down := filesOn(t, storagetest.NewMem(), func(*storagetest.Call) error { return errDown })
	if err := down.File("a").ReadAt(t.Context(), make([]byte, 1), 0); !stored.IsTransient(err) {
		t.Errorf("an outage gave %v", err)
	}
}
