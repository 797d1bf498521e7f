package dataset

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/parallel"
)

// manySiblings is the number of paths in one folder from which the folder is listed
// once for them all. A page of a listing has 1,000 objects, and a path takes two requests.
const manySiblings = 8

// listBuckets adds the objects of a selection to a listing.
func (s *Source) listBuckets(ctx context.Context, selection Selection, listing *Listing) error {
	byFolder := map[string][]string{}
	for _, url := range selection.Paths {
		byFolder[parentOf(url)] = append(byFolder[parentOf(url)], url)
	}
	var groups [][]string
	for _, url := range selection.Paths {
		siblings := byFolder[parentOf(url)]
		if len(siblings) < manySiblings || parentOf(url) == "" {
			groups = append(groups, []string{url})
		} else if url == siblings[0] {
			groups = append(groups, siblings)
		}
	}

	exclusions := newExclusions(selection)
	listings := make([]Listing, len(groups))
	err := parallel.Each(ctx, len(groups), parallel.Requests, func(i int) (err error) {
		listings[i], err = s.listSiblings(ctx, groups[i], exclusions)
		return err
	})
	for _, l := range listings {
		listing.add(l)
	}
	return err
}

// listSiblings lists one path, or several in one folder.
func (s *Source) listSiblings(ctx context.Context, urls []string, exclusions exclusions) (Listing, error) {
	name, first := splitURL(urls[0])
	b, err := s.bucket(ctx, name)
	if err != nil {
		return Listing{}, err
	}

	l := &bucketLister{bucket: b, catalog: b.Bucket, exclusions: exclusions}
	if len(urls) > 1 {
		l.catalog, err = takeSnapshot(ctx, b, asFolder(path.Dir(first)))
		if err != nil {
			return Listing{}, err
		}
	}
	for _, url := range urls {
		if err := l.listPath(ctx, url); err != nil {
			return Listing{}, err
		}
	}
	return l.listing, nil
}

// snapshot is a Bucket that answers for the keys with one prefix from a single listing.
type snapshot struct {
	Bucket
	prefix  string
	objects []Object // in the order of their keys
}

func takeSnapshot(ctx context.Context, b Bucket, prefix string) (Bucket, error) {
	objects, err := b.List(ctx, prefix)
	slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Key, b.Key) })
	return snapshot{Bucket: b, prefix: prefix, objects: objects}, err
}

func (s snapshot) find(key string) (int, bool) {
	return slices.BinarySearchFunc(s.objects, key, func(o Object, key string) int { return strings.Compare(o.Key, key) })
}

func (s snapshot) List(ctx context.Context, prefix string) ([]Object, error) {
	if !strings.HasPrefix(prefix, s.prefix) {
		return s.Bucket.List(ctx, prefix)
	}
	first, _ := s.find(prefix)
	end := first
	for end < len(s.objects) && strings.HasPrefix(s.objects[end].Key, prefix) {
		end++
	}
	return s.objects[first:end], nil
}

func (s snapshot) Stat(ctx context.Context, key string) (Object, error) {
	if !strings.HasPrefix(key, s.prefix) {
		return s.Bucket.Stat(ctx, key)
	}
	if at, found := s.find(key); found {
		return s.objects[at], nil
	}
	return Object{}, fs.ErrNotExist
}

// bucketLister lists paths in one bucket.
type bucketLister struct {
	bucket     *bucket
	catalog    Bucket
	exclusions exclusions
	listing    Listing
}

// listPath takes a path as a pattern and, if nothing matches, as it is written, since
// a key may hold the characters of a pattern too. It can then be an object and a folder at once.
func (l *bucketLister) listPath(ctx context.Context, url string) error {
	_, key := splitURL(url)
	if l.bucket.inIndex(asFolder(key)) {
		return errInIndex(url)
	}

	vacancy := Vacancy{Kind: MissingPath, Name: l.bucket.folderName(key), Path: url, AmongOthers: true}
	if folder, p, isPattern := splitPattern(key); isPattern {
		matched, err := l.listFolder(ctx, asFolder(folder), p)
		if err != nil || matched {
			return err
		}
		vacancy.Kind = NoMatch
		vacancy.Name = l.bucket.folderName(asFolder(folder))
	}

	isFolder, err := l.listFolder(ctx, asFolder(key), everything)
	if err != nil {
		return err
	}
	isObject, err := l.listObject(ctx, key, isFolder)
	if !isFolder && !isObject {
		l.listing.Vacancies = append(l.listing.Vacancies, vacancy)
	}
	return err
}

// listObject takes the object with a key, and reports whether there is one.
func (l *bucketLister) listObject(ctx context.Context, key string, isFolder bool) (bool, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return false, nil
	}
	object, err := l.catalog.Stat(ctx, key)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case isFolder && errors.Is(err, fs.ErrPermission): // a policy often grants only what is below a folder
		return false, nil
	case err != nil:
		return false, err
	case l.exclusions.matchFile(l.bucket.url+key, key):
		l.listing.Excluded++
	default:
		l.listing.Files = append(l.listing.Files, l.bucket.fileOf(object))
	}
	return true, nil
}

// listFolder takes what a pattern selects below a prefix, and reports whether it selects anything.
func (l *bucketLister) listFolder(ctx context.Context, prefix string, p pattern) (bool, error) {
	objects, err := l.catalog.List(ctx, prefix)
	if err != nil {
		return false, err
	}

	root := place{name: l.bucket.folderName(prefix), fromPath: path.Base("/" + prefix), pattern: p}
	tree := &keyTree{exclusions: l.exclusions, logs: tableLogs(objects, prefix), folders: map[string]judged{"": {root, taken}}}
	for _, object := range objects {
		below, inFolder := strings.CutPrefix(object.Key, prefix)
		onlyMarksFolder := object.SizeBytes == 0 && strings.HasSuffix(object.Key, "/")
		if inFolder && !onlyMarksFolder && !l.bucket.inIndex(object.Key) && tree.takes(below) {
			tree.listing.Files = append(tree.listing.Files, l.bucket.fileOf(object))
		}
	}

	found := &tree.listing
	SortByName(found.Files)
	for log, kind := range tree.logs {
		if folder := l.bucket.folderName(prefix + asFolder(path.Dir(log))); hasFileBelow(found.Files, folder) {
			found.Tables = append(found.Tables, Table{Folder: folder, Kind: kind})
		}
	}
	if len(found.Files) > 0 {
		found.roots = []string{root.name}
	}
	l.listing.add(*found)
	return len(found.Files) > 0 || found.Excluded > 0, nil
}

// tableLogs returns the kind of each table's log among some objects, by its path below the prefix.
func tableLogs(objects []Object, prefix string) map[string]string {
	logs := map[string]string{}
	for _, object := range objects {
		below := strings.TrimPrefix(object.Key, prefix)
		end := 0
		for step := range strings.SplitSeq(below, "/") {
			end += len(step) + 1
			if kind := kindOfLog[step]; kind != "" && end <= len(below) && provesTable(step, below) {
				logs[below[:end-1]] = kind
			}
		}
	}
	return logs
}

// keyTree judges keys as a walk would judge the folders and files that their slashes stand for.
type keyTree struct {
	exclusions exclusions
	logs       map[string]string
	folders    map[string]judged // by their paths below the root, each with its last slash
	listing    Listing
}

// judged is a folder, and what is done with it.
type judged struct {
	place
	verdict verdict
}

// takes reports whether the object at a path below the root is listed, and else accounts for it.
func (t *keyTree) takes(below string) bool {
	folderPath, name := path.Split(below)
	folder := t.folder(folderPath)
	if folder.verdict != taken {
		return false
	}
	file, v := t.exclusions.judge(folder.place, folder.name+"/", name, false)
	t.listing.leaveOut(file.name, v)
	return v == taken
}

func (t *keyTree) folder(below string) judged {
	if known, ok := t.folders[below]; ok {
		return known
	}

	parentPath, name := path.Split(below[:len(below)-1])
	folder := t.folder(parentPath)
	if parent := folder; parent.verdict == taken {
		folder.place, folder.verdict = t.exclusions.judge(parent.place, parent.name+"/", name, true)
		if folder.verdict == taken && t.logs[parentPath+name] != "" && !parent.pattern.asksFor(name) {
			folder.verdict = marker
		}
		t.listing.leaveOut(folder.name, folder.verdict)
	}
	t.folders[below] = folder
	return folder
}
