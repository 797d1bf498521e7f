package store_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

var (
	errInjected = errors.New("injected failure")
	errDiskFull = errors.New("no space left on device")
)

// faultMode is one way for the Nth call to go wrong.
type faultMode struct {
	name string
	// strike handles the Nth call, and later the calls after it. Nil lets them pass.
	strike, later func(*injector, *storagetest.Call) error
	only          storagetest.Op // if set, N counts just these calls
}

func failBefore(*injector, *storagetest.Call) error { return errInjected }

func failAfter(_ *injector, call *storagetest.Call) error {
	_ = call.Do()
	return errInjected
}

func failHalfway(in *injector, call *storagetest.Call) error {
	call.Data = call.Data[:len(call.Data)/2]
	return failAfter(in, call)
}

func failForSpace(_ *injector, call *storagetest.Call) error {
	switch call.Op {
	case storagetest.Write:
		call.Data = call.Data[:len(call.Data)/2]
		_ = call.Do()
	case storagetest.Create, storagetest.Mkdir, storagetest.Sync, storagetest.Commit, storagetest.SwapManifest:
	default:
		return call.Do()
	}
	return errDiskFull
}

func failSyncs(_ *injector, call *storagetest.Call) error {
	if call.Op == storagetest.Sync || call.Op == storagetest.SyncDir {
		return errInjected
	}
	return call.Do()
}

// failManifest leaves a writer in doubt, yet able to delete its files.
func failManifest(_ *injector, call *storagetest.Call) error {
	if call.Name == storagetest.ManifestName {
		return errInjected
	}
	return call.Do()
}

// timeOut fails a call that is in truth still on its way.
func timeOut(in *injector, call *storagetest.Call) error {
	in.late = call.Do
	return errInjected
}

var faultModes = []faultMode{
	{name: "fails", strike: failBefore},
	{name: "takes effect and fails", strike: failAfter},
	{name: "starts an outage", strike: failBefore, later: failBefore},
	{name: "takes effect, then an outage", strike: failAfter, later: failBefore},
	{name: "is a short write", strike: failHalfway, only: storagetest.Write},
	{name: "is a short read", strike: failHalfway, only: storagetest.Read},
	{name: "finds the disk full", strike: failForSpace, later: failForSpace},
	{name: "ends all syncing", strike: failSyncs, later: failSyncs, only: storagetest.SyncDir},
	{name: "is cancelled", strike: func(in *injector, call *storagetest.Call) error {
		in.cancel()
		return call.Do()
	}},
	{name: "conflicts with its own retry", only: storagetest.SwapManifest, strike: func(_ *injector, call *storagetest.Call) error {
		return errors.Join(call.Do(), store.ErrConflict)
	}},
	{name: "lands after the caller has gone", only: storagetest.SwapManifest, strike: timeOut},
	{name: "takes effect, then the manifest is out of reach", only: storagetest.SwapManifest, strike: failAfter, later: failManifest},
	{name: "lands after an outage", only: storagetest.SwapManifest, strike: timeOut, later: failManifest},
	{name: "lands after a read", only: storagetest.SwapManifest, strike: timeOut, later: func(in *injector, call *storagetest.Call) error {
		defer in.land()
		return call.Do()
	}},
}

// injector applies a mode to the Nth call after it is armed.
type injector struct {
	mode   faultMode
	n      int
	cancel context.CancelFunc

	mu     sync.Mutex
	armed  bool
	struck string // the Nth call, once it has come
	late   func() error
}

func (in *injector) hook(call *storagetest.Call) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	handle := in.mode.later
	if in.struck == "" {
		handle = nil
		if in.armed && (in.mode.only == "" || in.mode.only == call.Op) {
			in.n--
			if in.n < 0 {
				in.struck, handle = call.String(), in.mode.strike
			}
		}
	}
	if in.armed && handle != nil {
		return handle(in, call)
	}
	return call.Do()
}

func (in *injector) arm(armed bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.armed = armed
}

func (in *injector) land() {
	if in.late != nil {
		_ = in.late()
		in.late = nil
	}
}

// faultMedium is what lies under a store: a storage, or a file system.
type faultMedium interface {
	clone() faultMedium
	connect(hook storagetest.Hook) store.Storage
	// futures are the medium as it is, and as a loss of power would leave it.
	futures() []faultMedium
}

type memMedium struct{ *storagetest.Mem }

func (m memMedium) clone() faultMedium     { return memMedium{m.Clone()} }
func (m memMedium) futures() []faultMedium { return []faultMedium{m.clone()} }

func (m memMedium) connect(hook storagetest.Hook) store.Storage {
	if hook == nil {
		return m.Mem
	}
	return storagetest.Intercept(m.Mem, hook)
}

type diskMedium struct{ *storagetest.Disk }

func (d diskMedium) clone() faultMedium { return diskMedium{d.Clone()} }
func (d diskMedium) futures() []faultMedium {
	return []faultMedium{d.clone(), diskMedium{d.LosePower(nil)}}
}

func (d diskMedium) connect(hook storagetest.Hook) store.Storage {
	return storagetest.DirOn(d.Mount(hook), "data/store")
}

func TestEveryStorageCallFails(t *testing.T) { failEveryCall(t, memMedium{storagetest.NewMem()}) }

func TestEveryFileSystemCallFails(t *testing.T) { failEveryCall(t, diskMedium{storagetest.NewDisk()}) }

func failEveryCall(t *testing.T, blank faultMedium) {
	modes := faultModes
	if testing.Short() {
		modes = modes[1:2]
	}
	for _, scenario := range faultScenarios() {
		t.Run(scenario.name, func(t *testing.T) {
			t.Parallel()
			trial, err := scenario.prepare(t.Context(), blank.clone())
			storagetest.Must(t, err)
			outcomes := map[string]int{}
			for _, mode := range modes {
				// N grows until the operation makes no Nth call.
				for n := 0; ; n++ {
					in := &injector{mode: mode, n: n}
					var outcome string
					// The pauses between a commit's attempts cost nothing in a bubble.
					synctest.Test(t, func(t *testing.T) { outcome, err = trial.runFailing(t.Context(), in) })
					if err != nil {
						t.Fatalf("call %d (%s) %s: %v", n, in.struck, mode.name, err)
					}
					if in.struck == "" {
						break
					}
					outcomes[outcome]++
					outcomes["faults"]++
				}
			}
			if outcomes["faults"] == 0 {
				t.Error("no call was failed")
			}
			t.Log(outcomes)
		})
	}
}

// runFailing runs the operation under a fault, and checks what is left.
func (trial faultTrial) runFailing(ctx context.Context, in *injector) (outcome string, err error) {
	medium := trial.medium.clone()
	storage := medium.connect(in.hook)
	faulty, cancel := context.WithCancel(ctx)
	defer cancel()
	in.cancel = cancel

	in.arm(true)
	s, opErr := trial.openAndRun(faulty, storage)
	in.arm(false)
	in.land()

	allowed := []faultOutcome{trial.before}
	switch _, wrong := errors.AsType[wrongAnswer](opErr); {
	case opErr == nil:
		outcome, allowed = "succeeded", []faultOutcome{trial.after}
	case errors.Is(opErr, store.ErrCommitUnknown):
		outcome, allowed = "unknown", append(allowed, trial.after)
	case wrong, errors.Is(opErr, store.ErrDamaged), errors.Is(opErr, store.ErrNoStore), errors.Is(opErr, fs.ErrNotExist):
		return "", fmt.Errorf("a failure was taken for a fact about the data: %w", opErr)
	case errors.Is(opErr, store.ErrIO), errors.Is(opErr, context.Canceled) && faulty.Err() != nil:
		outcome = "failed"
	default:
		return "", fmt.Errorf("the error has no fitting class: %w", opErr)
	}

	ending := fmt.Sprintf("the outcome %q (%v)", outcome, opErr)
	for i, future := range medium.futures() {
		if _, err := checkRecovers(ctx, future.connect(nil), allowed); err != nil {
			return "", fmt.Errorf("after %s, in future %d: %w", ending, i, err)
		}
	}
	if s == nil {
		return outcome, nil
	}
	defer func() { _ = s.Close() }()

	// The Store that met the fault goes on working.
	if err := s.Refresh(ctx); err != nil {
		return "", fmt.Errorf("refreshing after %s: %w", ending, err)
	}
	now, err := matchOutcome(ctx, s, allowed)
	if err == nil && opErr != nil && now.fingerprint == trial.before.fingerprint {
		if err = trial.run(ctx, s); err == nil {
			_, err = checkRecovers(ctx, medium.connect(nil), []faultOutcome{trial.after})
		}
	}
	if err != nil {
		return "", fmt.Errorf("carrying on after %s: %w", ending, err)
	}
	return outcome, nil
}
