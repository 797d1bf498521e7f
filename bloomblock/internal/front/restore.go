package front

import (
	"context"
	"errors"
	"io/fs"

	"github.com/skipstone/skipstone/internal/fault"
)

// errStale is a saved filter that would spare little reading, and be full of
// keys that have gone.
var errStale = errors.New("the saved filter knows few of the tables")

// restore loads the saved filter, or failing that builds one.
func (f *Front) restore(ctx context.Context) {
	path := f.db.FS.PathJoin(f.db.Dir, FileName)
	err := f.load(ctx, path)
	switch {
	case err == nil:
		return
	case errors.Is(err, fault.ErrDamaged), errors.Is(err, fault.ErrNewerVersion):
		f.opts.Logger.Warn("cannot use the saved filter; building one from the tables", "file", path, "error", err)
	default:
		// It is missing or out of date, or else the build will fail too, and say why.
		f.opts.Logger.Debug("not using the saved filter", "file", path, "error", err)
	}
	f.saves.forget()
	f.build(ctx)
}

func (f *Front) load(ctx context.Context, path string) error {
	if f.unscannable != nil {
		return f.unscannable
	}
	info, err := f.db.FS.Stat(path)
	if err != nil {
		return err
	}
	file, err := f.db.FS.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	return f.guard.Load(ctx, file, info.Size(), f.catchUp)
}

// catchUp reads the live files that a saved filter does not know.
func (f *Front) catchUp(ctx context.Context, mark []byte, add func(key []byte)) error {
	known, err := decodeMark(&f.coverage, mark)
	if err != nil {
		return err
	}
	l, err := f.listForScan(ctx, add)
	if err != nil {
		return err
	}
	done, err := f.recognise(ctx, l, known)
	if err != nil {
		l.close()
		return err
	}
	return f.scan(ctx, l, done, add)
}

// recognise returns the numbers of the listed files that are proved to be known.
func (f *Front) recognise(ctx context.Context, l *listing, known knownFiles) (map[uint64]bool, error) {
	recognised := map[uint64]bool{}
	var files []identity
	var recognisedBytes uint64
	for _, table := range l.tables {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		saved, listed := known[table.Number]
		if !listed {
			continue
		}
		file, proved, err := f.identify(table.Number)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if proved && file == saved {
			recognised[table.Number] = true
			files = append(files, file)
			recognisedBytes += table.SizeBytes
		}
	}

	const leastShare = 8 // one part in so many
	if recognisedBytes < l.sizeBytes()/leastShare {
		return nil, errStale
	}
	owed := noDebt
	if len(files) < len(l.tables) {
		owed = owesTables
	}
	f.saves.adopt(files, owed)
	return recognised, nil
}
