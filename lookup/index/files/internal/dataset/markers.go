package dataset

import (
	"path"
	"slices"
	"strings"
)

// A marker is what a known program keeps beside data, and is none itself. Any other
// name is read, however it starts: tables do have files such as _x3Bfw/0.parquet.
var (
	markerFolders = []string{
		deltaLog, hudiLog, "_spark_metadata", "_temporary", "_symlink_format_manifest", ".spark-staging-*", ".hive-staging*",
		".git", ".hg", ".svn", ".ipynb_checkpoints", ".Spotlight-V100", ".fseventsd", "__MACOSX", "lost+found",
	}
	markerFiles = []string{
		"_SUCCESS", "_metadata", "_common_metadata", "_started_*", "_committed_*", ".*.crc", ".hoodie_partition_metadata*",
		".DS_Store", "._*", ".gitignore", ".gitattributes", ".gitkeep", ".keep", ".*.sw[a-p]", ".~lock.*#",
		".*.tmp", ".*.inprogress", ".*.inprogress.*", // they get another name when they are whole
	}
	// These are apart because most files are told from the others by their first character.
	plainMarkerFiles = []string{"Thumbs.db", "desktop.ini"}
)

const hadoopFolderSuffix = "_$folder$"

func isMarkerFolder(name string) bool { return matchesAny(markerFolders, name) }

func isMarkerFile(name string) bool {
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") {
		if matchesAny(markerFiles, name) {
			return true
		}
	}
	isDeletionVector := strings.HasPrefix(name, "deletion_vector_") && strings.HasSuffix(name, ".bin") // Delta's
	return isDeletionVector || strings.HasSuffix(name, hadoopFolderSuffix) || slices.Contains(plainMarkerFiles, name)
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool {
		matched, _ := path.Match(p, name) // the patterns are valid
		return matched
	})
}
