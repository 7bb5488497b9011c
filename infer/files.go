package infer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"andon/internal/core"
	"andon/internal/onnx"
	"andon/internal/strictyaml"
)

// maxModelBytes is the most that a protobuf message, and so a runtime, can hold.
const maxModelBytes = 2<<30 - 1

// Source is a model as it lies on disk. Every file is read once, so the hash is that of what runs.
type Source struct {
	// ONNX holds the weights of any second file too.
	ONNX *onnx.Model
	// Card is the exporter's metadata, overlaid by the card inside and then by the one beside.
	Card Card

	path     string
	verbatim []byte // the file, if it stands alone
	digests  [][sha256.Size]byte
	// companions and card name the other files: the first relative to the model's folder.
	companions []string
	card       string
	// referenceFiles holds the image of each of the card's references.
	referenceFiles [][]byte
}

// Hash returns the hash that Load would give the model, without starting a runtime.
func Hash(path string) (core.ModelHash, error) {
	source, err := Read(path)
	if err != nil {
		return "", err
	}
	return source.hash(), nil
}

// Read gathers a model's files. It does not ask whether the card is complete.
func Read(path string) (*Source, error) {
	s := &Source{path: path}
	if err := s.read(); err != nil {
		return nil, core.Invalidf("model %s: %w", path, err)
	}
	return s, nil
}

func (s *Source) read() (err error) {
	if s.verbatim, err = readLimited(os.DirFS(filepath.Dir(s.path)), filepath.Base(s.path), maxModelBytes); err != nil {
		return err
	}
	s.digests = append(s.digests, sha256.Sum256(s.verbatim))
	if s.ONNX, err = onnx.Parse(s.verbatim); err != nil {
		return fmt.Errorf("%w; export it as ONNX, or copy it again", err)
	}
	err = s.ONNX.Inline(func(name string) ([]byte, error) {
		s.verbatim = nil
		return s.companion(name, maxModelBytes)
	})
	if err != nil {
		return err
	}
	s.Card = exportersCard(s.ONNX)
	if _, err := s.Card.overlay([]byte(s.ONNX.Metadata[CardKey])); err != nil {
		return fmt.Errorf("the card inside it: %w", err)
	}
	if err := s.readCardBeside(); err != nil {
		return err
	}
	if err := s.readClassesFile(); err != nil {
		return err
	}
	return s.readReferences()
}

func (s *Source) cardPath(extension string) string {
	return strings.TrimSuffix(s.path, filepath.Ext(s.path)) + extension
}

func (s *Source) readCardBeside() error {
	var found string
	for _, extension := range []string{".yaml", ".yml", ".YAML", ".YML"} {
		path := s.cardPath(extension)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || strings.EqualFold(path, found) {
			continue
		}
		if found != "" {
			return fmt.Errorf("it has two cards, %s and %s: remove one", found, path)
		}
		found, s.card = path, path
		if err := s.overlayFile(path); err != nil {
			return fmt.Errorf("card %s: %w", path, err)
		}
	}
	return nil
}

func (s *Source) overlayFile(path string) error {
	data, err := readLimited(os.DirFS(filepath.Dir(path)), filepath.Base(path), maxCardBytes)
	if err != nil {
		return err
	}
	if data, err = strictyaml.Text(data); err != nil {
		return err
	}
	canonical, err := s.Card.overlay(data)
	if canonical != nil {
		s.digests = append(s.digests, sha256.Sum256(canonical))
	}
	return err
}

func (s *Source) readClassesFile() error {
	if s.Card.ClassesFile == "" {
		return nil
	}
	data, err := s.companion(s.Card.ClassesFile, maxCardBytes)
	if err != nil {
		return err
	}
	if data, err = strictyaml.Text(data); err != nil {
		return err
	}
	s.Card.Classes = nil
	for line := range strings.Lines(strings.ReplaceAll(string(data), "\r", "\n")) {
		if name := strings.TrimSpace(line); name != "" {
			s.Card.Classes = append(s.Card.Classes, name)
		}
	}
	return nil
}

// companion reads a file that the model or its card names, and adds it to the hash.
// Models arrive from elsewhere, so no name or link may lead out of the model's folder.
func (s *Source) companion(name string, limit int64) ([]byte, error) {
	name = filepath.Clean(strings.ReplaceAll(name, `\`, "/"))
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("it needs %s, which is outside its folder: keep a model's files together", name)
	}
	folder, err := os.OpenRoot(filepath.Dir(s.path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	data, err := readLimited(folder.FS(), name, limit)
	if err != nil {
		return nil, fmt.Errorf("it needs %s in its own folder: %w", name, err)
	}
	s.digests, s.companions = append(s.digests, sha256.Sum256(data)), append(s.companions, name)
	return data, nil
}

func readLimited(folder fs.FS, name string, limit int64) ([]byte, error) {
	info, err := fs.Stat(folder, name)
	if failed, is := errors.AsType[*fs.PathError](err); is {
		return nil, failed.Err
	}
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not an ordinary file")
	case info.Size() > limit:
		return nil, fmt.Errorf("it is larger than the limit of %d MB", (limit+1)>>20)
	}
	return fs.ReadFile(folder, name)
}

// hash is a lone file's own SHA-256, or else that of the digests in the order of reading.
func (s *Source) hash() core.ModelHash {
	sum := s.digests[0][:]
	if len(s.digests) > 1 {
		all := sha256.New()
		for _, digest := range s.digests {
			all.Write(digest[:])
		}
		sum = all.Sum(nil)
	}
	return core.ModelHash(fmt.Sprintf("sha256:%x", sum))
}
