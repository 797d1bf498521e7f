package dataset

import (
	"os"
	"path/filepath"
)

// followFolderLinks returns the folders that the links so far lead to, and that have not been read.
func (w *walker) followFolderLinks() []entry {
	var folders, toFiles []entry
	for _, link := range w.links {
		switch {
		case !link.status.Mode.IsDir():
			toFiles = append(toFiles, link)
		case w.enter(link):
			folders = append(folders, link)
			if link.pattern.matched() {
				w.expected = append(w.expected, expectation{Vacancy{Kind: EmptyFolder, Name: link.name}, everything})
			}
		}
	}
	w.links = toFiles
	return folders
}

// followFileLinks adds the files that only links lead to. A link such as current.log
// would have its file's rows found twice. But one with an extension of its own
// may be all that tells the format, and is kept.
func (w *walker) followFileLinks() {
	if len(w.links) == 0 {
		return
	}
	extensions := make(map[string]string, len(w.listing.Files)) // under which each physical file is listed
	for _, f := range w.listing.Files {
		prefix, name := filepath.Split(f.Name)
		extensions[filepath.Join(w.folders[prefix], name)] = filepath.Ext(name)
	}

	for _, link := range w.links {
		extension := filepath.Ext(link.name)
		listedAs, isListed := extensions[link.physical]
		if isListed && (extension == "" || extension == listedAs) {
			w.listing.PassedOver = append(w.listing.PassedOver, link.name)
			continue
		}
		extensions[link.physical] = extension
		w.listing.Files = append(w.listing.Files, describeLocal(link.name, link.status))
	}
}

// noteBrokenLink reports a link that leads nowhere. The path is that of its Vacancy.
func (w *walker) noteBrokenLink(name, path string) {
	target, err := os.Readlink(name)
	if err != nil {
		w.noteFailure(name, err)
		return
	}
	folder := filepath.Dir(Absolute(filepath.Dir(name), target))
	w.listing.Vacancies = append(w.listing.Vacancies, Vacancy{Kind: BrokenLink, Name: name, Path: path, AmongOthers: hasEntries(folder)})
	w.listing.PassedOver = append(w.listing.PassedOver, name)
}
