package capture

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/picture"
	"andon/internal/rig"
)

type ledger struct {
	mu    sync.Mutex
	marks map[string]string
}

func newLedger() *ledger { return &ledger{marks: map[string]string{}} }

func (l *ledger) Marks() (map[string]string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.marks), nil
}

func (l *ledger) Forget(names []string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range names {
		delete(l.marks, name)
	}
	return nil
}

// store does what the agent does with each look, and returns their sources.
func (l *ledger) store(looks ...seen) (sources []string) {
	for _, look := range looks {
		l.mu.Lock()
		l.marks[look.Source] = look.Fingerprint
		l.mu.Unlock()
		look.Done(nil)
		sources = append(sources, look.Source)
	}
	return sources
}

func put(t *testing.T, folder, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(folder, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, data, 0o644))
	return path
}

func date(t *testing.T, path string, second int64) {
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(second, 0)))
}

// nothingElse shows that no look is on its way, by a file that must be the very next.
func nothingElse(camera subject, l *ledger) {
	camera.t.Helper()
	name := fmt.Sprint("last-", time.Now().UnixNano(), ".jpg")
	put(camera.t, camera.spec.Source, name, jpeg(camera.t, 1))
	assert.Equal(camera.t, []string{name}, l.store(camera.next()))
}

func TestEachImageIsInspectedOnceAcrossRestarts(t *testing.T) {
	t.Parallel()
	folder, l := t.TempDir(), newLedger()
	for i, name := range []string{"z.jpg", "2027/01/B.JPG", "a b.png"} {
		date(t, put(t, folder, name, jpeg(t, 50)), int64(1000+i))
	}
	for _, name := range []string{"notes.txt", "c.jpg.part", ".c.jpg", "~c.jpg", "c.tmp.jpg", "@eaDir/c.jpg", ".hidden/c.jpg"} {
		put(t, folder, name, jpeg(t, 50))
	}
	spec := Spec{Source: folder, Once: true, Ledger: l}
	looks := start(t, spec, []Watch{each}).all()
	assert.Equal(t, []string{"z.jpg", "2027/01/B.JPG", "a b.png"}, l.store(looks...))
	assert.Equal(t, time.Unix(1000, 0), looks[0].Scene)
	assert.Empty(t, start(t, spec, []Watch{each}).all())

	spec.Once = false
	camera := start(t, spec, []Watch{each})
	nothingElse(camera, l)
	require.NoError(t, os.Rename(filepath.Join(folder, "c.jpg.part"), filepath.Join(folder, "c.jpg")))
	assert.Equal(t, "c.jpg", camera.next().Source)
	put(t, folder, "2027/02/01/d.jpg", jpeg(t, 50))
	assert.Equal(t, "2027/02/01/d.jpg", camera.next().Source)
	for level := 100.0; level < 130; level += 10 {
		put(t, folder, "z.jpg", jpeg(t, level))
		assert.InDelta(t, level, camera.next().stats.Brightness, 1)
	}
	nothingElse(camera, l)
	assert.FileExists(t, filepath.Join(folder, "a b.png"))
}

func TestAFileWrittenInTwoHalvesIsInspectedOnceWhole(t *testing.T) {
	t.Parallel()
	require.Greater(t, defaultTiming.folder.Partial, 10*time.Second)
	folder, l := t.TempDir(), newLedger()
	camera := start(t, Spec{Source: folder, Ledger: l}, []Watch{each})
	for name, whole := range map[string][]byte{"a.jpg": jpeg(t, 80), "b.png": plain(t, 80, picture.EncodePNG)} {
		half := len(whole) / 2
		for _, first := range [][]byte{nil, whole[:half], append(whole[:half:half], make([]byte, len(whole)-half)...)} {
			put(t, folder, name, first)
			nothingElse(camera, l)
		}
		put(t, folder, name, whole)
		look := camera.next()
		assert.Equal(t, name, look.Source)
		assert.InDelta(t, 80, look.stats.Brightness, 1)
	}
	nothingElse(camera, l)
}

func TestAFileThatStaysBrokenGivesOneErrorAndIsKept(t *testing.T) {
	for _, once := range []bool{true, false} {
		t.Run(fmt.Sprint("once ", once), func(t *testing.T) {
			t.Parallel()
			folder, l := t.TempDir(), newLedger()
			put(t, folder, "cut.jpg", jpeg(t, 80)[:300])
			put(t, folder, "junk.jpg", []byte("not a picture"))
			put(t, folder, "fine.jpg", jpeg(t, 80))
			spec := Spec{Source: folder, Ledger: l, Once: once, DeleteAfter: true}
			camera := start(t, spec, []Watch{each}, func(times *timing) { times.folder.Partial = 300 * time.Millisecond })
			errs := map[string]error{}
			for range 3 {
				look := camera.next()
				errs[l.store(look)[0]] = look.err
			}
			assert.NoError(t, errs["fine.jpg"])
			assert.ErrorIs(t, errs["cut.jpg"], picture.ErrIncomplete)
			assert.ErrorContains(t, errs["junk.jpg"], "not an image")
			camera.Close()

			spec.Once = true
			assert.Empty(t, start(t, spec, []Watch{each}).all())
			left, _ := filepath.Glob(filepath.Join(folder, "*"))
			assert.Equal(t, []string{filepath.Join(folder, "cut.jpg"), filepath.Join(folder, "junk.jpg")}, left)
		})
	}
}

func TestAnImageIsDeletedOnlyOnceItsRecordsAreStored(t *testing.T) {
	t.Parallel()
	folder, l := t.TempDir(), newLedger()
	path := put(t, folder, "a.jpg", jpeg(t, 10))
	camera := start(t, Spec{Source: folder, Ledger: l, DeleteAfter: true}, []Watch{each})
	camera.next().Done(errors.New("the disk is full"))
	assert.FileExists(t, path)
	again := camera.next()
	assert.Equal(t, "a.jpg", again.Source)

	date(t, put(t, folder, "a.jpg", jpeg(t, 20)), 5000)
	l.store(again)
	assert.FileExists(t, path, "the camera has reused the name")
	l.store(camera.until(func(look seen) bool { return look.Scene.Unix() == 5000 }))
	assert.NoFileExists(t, path)
	rig.Wait(t, "the mark to be forgotten", func() bool { marks, _ := l.Marks(); return len(marks) == 0 })
}

func TestARestartCompletesADeletionAndSparesWhatWasInspectedBeforeDeleteAfter(t *testing.T) {
	t.Parallel()
	l := newLedger()
	spec := Spec{Source: t.TempDir(), Ledger: l, Once: true}
	archived := put(t, spec.Source, "old.jpg", jpeg(t, 10))
	l.store(start(t, spec, []Watch{each}).all()...)

	spec.DeleteAfter = true
	interrupted := put(t, spec.Source, "new.jpg", jpeg(t, 10))
	looks := start(t, spec, []Watch{each}).all()
	require.Len(t, looks, 1)
	l.marks["new.jpg"] = looks[0].Fingerprint // a crash comes before Done
	assert.Empty(t, start(t, spec, []Watch{each}).all())
	assert.NoFileExists(t, interrupted)
	assert.FileExists(t, archived)
}

func TestAnUploaderThatSetsTheDateAfterwardsGetsOneInspection(t *testing.T) {
	t.Parallel()
	spec := Spec{Source: t.TempDir(), Ledger: newLedger()}
	l, camera := spec.Ledger.(*ledger), start(t, spec, []Watch{each})
	path := put(t, spec.Source, "a.jpg", jpeg(t, 10))
	l.store(camera.next())
	date(t, path, 2000)
	nothingElse(camera, l)
	camera.Close()

	spec.Once = true
	assert.Empty(t, start(t, spec, []Watch{each}).all())
	other := jpeg(t, 10)
	other[15]++ // the pixel density: another file of the same size
	date(t, put(t, spec.Source, "a.jpg", other), 1000)
	spec.DeleteAfter = true
	looks := start(t, spec, []Watch{each}).all()
	date(t, path, 500)
	assert.Equal(t, []string{"a.jpg"}, l.store(looks...))
	assert.NoFileExists(t, path)
}

func TestAShareThatGoesAwayIsNotInspectedAgain(t *testing.T) {
	t.Parallel()
	folder, l := filepath.Join(t.TempDir(), "share"), newLedger()
	camera := start(t, Spec{Source: folder, Ledger: l}, []Watch{each}, func(times *timing) { times.folder.Forget = 20 * time.Millisecond })
	assert.ErrorContains(t, camera.next().err, "does not exist")
	put(t, folder, "a.jpg", jpeg(t, 10))
	l.store(camera.until(isPicture))
	nothingElse(camera, l)

	require.NoError(t, os.Rename(folder, folder+".away"))
	camera.await(Down)
	require.NoError(t, os.Mkdir(folder, 0o755))
	camera.await(Running)
	time.Sleep(30 * camera.timing.folder.Forget)
	require.NoError(t, syscall.Rename(folder+".away", folder))
	put(t, folder, "b.jpg", jpeg(t, 10))
	assert.Equal(t, []string{"b.jpg"}, l.store(camera.until(isPicture)))
	nothingElse(camera, l)

	require.NoError(t, os.Remove(filepath.Join(folder, "a.jpg")))
	rig.Wait(t, "only its mark to be forgotten", func() bool { marks, _ := l.Marks(); return len(marks) == 3 && marks["a.jpg"] == "" })
}

func TestAShareThatHangsPutsItsCameraDown(t *testing.T) {
	t.Parallel()
	camera := start(t, Spec{Source: t.TempDir()}, []Watch{each}, func(times *timing) { times.frozen = 200 * time.Millisecond })
	camera.await(Running)
	camera.feed.(*folderFeed).onDisk(func() { assert.ErrorContains(t, camera.next().err, "does not answer") })
}

func TestGrabTakesTheNextFileToArrive(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	put(t, folder, "before.jpg", jpeg(t, 10))
	time.Sleep(2 * fileClockTick)
	camera := start(t, Spec{Source: folder}, []Watch{external})
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := camera.Grab(ctx)
	assert.ErrorIs(t, err, context.DeadlineExceeded)

	answers := [2]chan string{make(chan string, 1), make(chan string, 1)}
	for i, answer := range answers {
		go func() { answer <- camera.grab().Source }()
		rig.Wait(t, "the call", func() bool { return len(camera.feed.(*folderFeed).grabs.times()) == i+1 })
	}
	put(t, folder, "first.jpg", jpeg(t, 10))
	assert.Equal(t, "first.jpg", <-answers[0])
	camera.SetWatches([]Watch{external, each})
	put(t, folder, "second.jpg", jpeg(t, 10))
	assert.Equal(t, "second.jpg", <-answers[1])
	assert.Equal(t, "second.jpg", camera.next().Source)
}

func TestProbeTakesAFoldersNewestWholeImage(t *testing.T) {
	t.Parallel()
	spec := Spec{Source: t.TempDir(), DeleteAfter: true}
	for _, empty := range []Spec{spec, {Source: "api"}} {
		_, err := Probe(t.Context(), empty)
		assert.ErrorIs(t, err, ErrNoPicture)
	}
	date(t, put(t, spec.Source, "z.jpg", jpeg(t, 10)), 1000)
	date(t, put(t, spec.Source, "sub/b.jpg", jpeg(t, 10)), 2000)
	put(t, spec.Source, "arriving.jpg", nil)
	look, err := Probe(t.Context(), spec)
	require.NoError(t, err)
	look.Done(nil)
	assert.Equal(t, "sub/b.jpg", examine(t, look).Source)
	assert.FileExists(t, filepath.Join(spec.Source, "sub/b.jpg"))
}
