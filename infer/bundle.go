package infer

import (
	"archive/zip"
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"andon/internal/core"
)

// BundledModel is the name of the ONNX file in a bundle.
const BundledModel = "model.onnx"

// Bundle packs a model with every file that it needs into a ZIP archive, in which it has the same
// hash. The same files give the same bytes.
func Bundle(path string) ([]byte, core.ModelHash, error) {
	source, err := Read(path)
	if err != nil {
		return nil, "", err
	}
	files := map[string]string{}
	for _, name := range source.companions {
		files[name] = filepath.Join(filepath.Dir(path), name)
	}
	if files[BundledModel] = path; source.card != "" {
		files["model.yaml"] = source.card
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, readErr := os.ReadFile(files[name])
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store}) // weights hardly compress
		if err = cmp.Or(readErr, err); err == nil {
			_, err = entry.Write(content)
		}
		if err != nil {
			return nil, "", err
		}
	}
	err = archive.Close()
	return packed.Bytes(), source.hash(), err
}
