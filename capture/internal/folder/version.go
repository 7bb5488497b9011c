package folder

import (
	"fmt"
	"hash/crc32"

	"andon/internal/picture"
)

// Version tells the images of one name apart. It leaves out the inode and File.Arrived, which change
// when a share is mounted again or a folder is restored.
type Version struct {
	size, modified int64
	sum            uint32
	disposable     bool // it was to be deleted when it was read
}

const versionFormat = "%d:%d:%d:%t"

// VersionOf takes the file's bytes, and whether it is to be deleted once its records are stored.
func VersionOf(file File, data []byte, disposable bool) Version {
	return Version{file.Size, file.Modified.UnixNano(), crc32.ChecksumIEEE(data), disposable}
}

// Fingerprint is the form in which a version is stored.
func (v Version) Fingerprint() string {
	return fmt.Sprintf(versionFormat, v.size, v.modified, v.sum, v.disposable)
}

func parseVersion(fingerprint string) (v Version) {
	_, _ = fmt.Sscanf(fingerprint, versionFormat, &v.size, &v.modified, &v.sum, &v.disposable) // junk matches no file
	return v
}

// matches also holds for the same bytes with an earlier date: uploaders that keep a file's own date
// set it only after the transfer, when the image may have been inspected already.
func (v Version) matches(file File) bool {
	modified := file.Modified.UnixNano()
	if file.Size != v.size || modified >= v.modified {
		return file.Size == v.size && modified == v.modified
	}
	data, err := picture.ReadFile(file.Path)
	return err == nil && crc32.ChecksumIEEE(data) == v.sum
}
