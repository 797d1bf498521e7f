package files_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
)

// buildCommand returns the path of a skipstone that is built as a release is.
func buildCommand(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "skipstone")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", path, "../../cmd/skipstone")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	duel.Must(b, build.Run())
	return path
}
