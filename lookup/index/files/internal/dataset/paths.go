package dataset

import (
	"path/filepath"
	"slices"
	"strings"
)

const (
	scheme    = "s3://"
	separator = string(filepath.Separator)
)

// InBucket reports whether a path or a file's name starts with s3://.
func InBucket(path string) bool {
	return len(path) >= len(scheme) && strings.EqualFold(path[:len(scheme)], scheme)
}

// IsRelative reports whether a path needs a folder to start from.
func IsRelative(path string) bool { return !InBucket(path) && !filepath.IsAbs(path) }

// FolderPrefix returns what the names of all files below a folder start with.
func FolderPrefix(folder string) string {
	if InBucket(folder) {
		return strings.TrimSuffix(folder, "/") + "/"
	}
	return strings.TrimSuffix(folder, separator) + separator
}

// Absolute returns where a path leads from dir. One in a bucket stays as it is.
// As for any other program, ".." leaves the folder that a link leads to, and not
// the one that the link is in.
func Absolute(dir, path string) string {
	if InBucket(path) {
		return path
	}
	if !filepath.IsAbs(path) {
		path = dir + separator + path
	}
	if !strings.Contains(path, "..") || filepath.Separator != '/' { // Windows does go by the text
		return filepath.Clean(path)
	}

	steps := strings.Split(path, separator)
	for i, step := range slices.Backward(steps) {
		if step == ".." {
			above := Physical(strings.Join(steps[:i+1], separator))
			return filepath.Join(above, filepath.Join(steps[i+1:]...))
		}
	}
	return filepath.Clean(path)
}

// Physical returns an absolute local path with its links resolved, as far as it exists.
func Physical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	path = filepath.Clean(path)
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(Physical(parent), filepath.Base(path))
}

// Exists reports whether a local path, or the folder at which a pattern starts, is there.
func Exists(dir, path string) bool {
	if hasEntry(Absolute(dir, path)) {
		return true
	}
	folder, _, isPattern := splitPattern(filepath.ToSlash(path))
	return isPattern && hasEntry(Absolute(dir, folder))
}

// splitURL splits s3://bucket/key, and takes the key as it is written.
func splitURL(url string) (bucketName, key string) {
	bucketName, key, _ = strings.Cut(url[len(scheme):], "/")
	return bucketName, key
}

// asFolder returns the prefix that all keys below a folder have.
func asFolder(key string) string {
	key = strings.TrimSuffix(key, "/")
	if key == "" || key == "." {
		return ""
	}
	return key + "/"
}
