package buffer

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/renameio/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// filled returns a closed folder with a policy, a mark and records of several sizes.
func filled(t testing.TB) (path string, ids []string) {
	path = t.TempDir()
	folder := open(t, path, 1<<30)
	require.NoError(t, Save(folder, "policy", "version 7"))
	require.NoError(t, folder.Outbox.Write(func(b *Batch) { b.Mark("files", "a.png", "1") }).Wait())
	for range 3 {
		ids = slices.Concat(ids, write(t, folder.Outbox, 15, Passes, 0), write(t, folder.Outbox, 1, KeptFrames, 9000), write(t, folder.Outbox, 1, Labels, 0))
	}
	closeChecked(t, folder)
	return path, ids
}

// reopenWith opens a copy of a folder whose outbox holds other bytes, checks that nothing is lost in
// silence and that work goes on, and returns how many records were lost.
func reopenWith(t *testing.T, original string, ids []string, content []byte) (lost int) {
	path := filepath.Join(t.TempDir(), "copy")
	require.NoError(t, os.CopyFS(path, os.DirFS(original)))
	if content == nil {
		require.NoError(t, os.Remove(filepath.Join(path, outboxFile)))
	} else {
		require.NoError(t, os.WriteFile(filepath.Join(path, outboxFile), content, 0o600))
	}
	folder := open(t, path, 1<<30)
	defer closeChecked(t, folder)

	saved, reported := held(t, folder.Outbox, sendable...), losses(t, folder.Outbox)
	for _, id := range ids {
		if !slices.Contains(saved, id) {
			lost++
			require.True(t, covers(reported, id), "%s vanished without a loss record", id)
		}
	}
	if lost > 0 && content != nil {
		aside, err := os.ReadFile(filepath.Join(path, outboxFile+".damaged"))
		require.NoError(t, err)
		require.True(t, bytes.Equal(content, aside))
	}
	policy, err := Load[string](folder.path, "policy")
	require.NoError(t, err)
	require.Equal(t, "version 7", policy)
	seq, _ := SeqOf(write(t, folder.Outbox, 1, Labels, 0)[0])
	require.Greater(t, seq, uint64(len(ids)), "no seq is given out twice")
	return lost
}

func usedBytes(t testing.TB, path string) []byte {
	f, err := openFile(filepath.Join(path, outboxFile))
	require.NoError(t, err)
	require.NoError(t, f.close())
	content, err := os.ReadFile(filepath.Join(path, outboxFile))
	require.NoError(t, err)
	return content[:f.used]
}

func TestAnyOnePageZeroedOrGarbledCostsAtMostItsOwnRecords(t *testing.T) {
	t.Parallel()
	path, ids := filled(t)
	content, total := usedBytes(t, path), 0
	for page := 0; page < len(content); page += pageSize {
		for _, filler := range [][]byte{make([]byte, pageSize), blobFor(uint64(page/pageSize), pageSize)} {
			spoiled := slices.Concat(content[:page], filler, content[page+pageSize:])
			lost := reopenWith(t, path, ids, spoiled)
			assert.LessOrEqual(t, lost, pageSize/450, "page %d", page/pageSize)
			total += lost
		}
	}
	assert.Positive(t, total)
}

func TestACutOrMissingFile(t *testing.T) {
	t.Parallel()
	path, ids := filled(t)
	content := usedBytes(t, path)
	assert.Less(t, reopenWith(t, path, ids, content[:len(content)*2/3]), len(ids)/2)
	for _, rest := range [][]byte{content[:3*pageSize], content[:100], {}, make([]byte, 4*pageSize), nil} {
		assert.Positive(t, reopenWith(t, path, ids, rest))
	}
}

func TestDamageWhileRunningIsRepaired(t *testing.T) {
	path, ids := filled(t)
	folder := open(t, path, 1<<30)
	defer closeChecked(t, folder)
	content, err := os.ReadFile(folder.Outbox.path())
	require.NoError(t, err)
	frame := ids[15]
	handle, err := os.OpenFile(folder.Outbox.path(), os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = handle.WriteAt([]byte("rot"), int64(bytes.Index(content, blobFor(16, 9000))))
	require.NoError(t, err)
	require.NoError(t, handle.Close())

	assert.ErrorIs(t, folder.Outbox.Scan(KeptFrames, 0, func(Record) bool { return true }), ErrDamaged)
	label := write(t, folder.Outbox, 1, Labels, 0)
	want := slices.DeleteFunc(append(ids, label...), func(id string) bool { return id == frame })
	assert.ElementsMatch(t, want, held(t, folder.Outbox, sendable...))
	assert.Equal(t, []Range{{16, 16}}, losses(t, folder.Outbox)[0].Ranges)
	marks, err := folder.Outbox.Marks("files")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a.png": "1"}, marks)
}

func TestADocumentOutlivesOneCopy(t *testing.T) {
	folder := open(t, t.TempDir(), 1<<30)
	defer closeChecked(t, folder)
	missing, err := Load[string](folder.path, "policy")
	assert.NoError(t, err)
	assert.Empty(t, missing)

	require.NoError(t, Save(folder, "policy", "review_at <0.3>"))
	spoil := func(path string) {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, bytes.Replace(content, []byte("0.3"), []byte("0.9"), 1), 0o600))
	}
	spoil(copies(folder.path, "policy")[0])
	policy, err := Load[string](folder.path, "policy")
	assert.NoError(t, err)
	assert.Equal(t, "review_at <0.3>", policy)

	spoil(copies(folder.path, "policy")[1])
	_, err = Load[string](folder.path, "policy")
	assert.ErrorIs(t, err, ErrDamaged)
}

func TestALaterFormatIsRefusedUntouched(t *testing.T) {
	path := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(path, "identity.json"), []byte(`{"format": 2}`), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(path, outboxFile), []byte("something new"), 0o600))
	_, err := Open(path, options(1<<30))
	assert.ErrorContains(t, err, "has format 2")
	content, err := os.ReadFile(filepath.Join(path, outboxFile))
	require.NoError(t, err)
	assert.Equal(t, "something new", string(content))
}

func FuzzSalvageScan(f *testing.F) {
	f.Add(entry{bucket: "labels", key: seqKey(1)}.encode([]byte("x")), "labels")
	f.Fuzz(func(t *testing.T, junk []byte, bucket string) {
		const seq = 1 << 60
		whole := entry{bucket: "passes", key: seqKey(seq)}.encode(Tag{}.append(appendField(nil, "id")), []byte{0})
		var found remains
		found.scan(slices.Concat(junk, entry{bucket: bucket, key: junk}.encode(junk), whole))
		require.Equal(t, "id", found.records[seq].ID)
	})
}

// The headers of pages are bbolt's own, and no checksum of an entry covers them.
func FuzzOneWrongByte(f *testing.F) {
	path, ids := filled(f)
	content := usedBytes(f, path)
	const count, overflow, child, transaction = 10, 15, 24, 64
	f.Add(uint(transaction), byte(1))
	f.Add(uint(pageSize+transaction), byte(1))
	for page := 2 * pageSize; page < len(content); page += pageSize {
		if id := page / pageSize; int(content[page]) == id { // otherwise it continues a frame
			f.Add(uint(page+count), byte(1))
			f.Add(uint(page+overflow), byte(0x7f))
			if isBranch := content[page+8] == 1; isBranch {
				f.Add(uint(page+child), content[page+child]^byte(id)) // a circle
			}
		}
	}
	f.Fuzz(func(t *testing.T, at uint, flip byte) {
		spoiled := bytes.Clone(content)
		spoiled[at%uint(len(spoiled))] ^= flip
		reopenWith(t, path, ids, spoiled)
	})
}

func TestOpeningMendsACopyAndSweepsUpUnfinishedFiles(t *testing.T) {
	path, _ := filled(t)
	unfinished, err := renameio.TempFile(path, copies(path, "policy")[0])
	require.NoError(t, err)
	require.NoError(t, unfinished.Close())
	for _, spoilt := range copies(path, "policy") {
		require.NoError(t, os.WriteFile(spoilt, []byte("{"), 0o600))
		closeChecked(t, open(t, path, 1<<30))
	}
	policy, err := Load[string](path, "policy")
	require.NoError(t, err)
	assert.Equal(t, "version 7", policy)
	assert.NoFileExists(t, unfinished.Name())
}

func TestTheEpochOutlivesTheIdentity(t *testing.T) {
	path, ids := filled(t)
	id, err := Load[identity](path, identityDocument)
	require.NoError(t, err)
	for _, lost := range []int{0, pageSize} {
		for _, file := range copies(path, identityDocument) {
			require.NoError(t, os.WriteFile(file, nil, 0o600))
		}
		content := usedBytes(t, path)
		clear(content[:lost])
		require.NoError(t, os.WriteFile(filepath.Join(path, outboxFile), content, 0o600))
		folder := open(t, path, 1<<30)
		assert.Equal(t, id.Epoch, folder.Outbox.Epoch())
		assert.ElementsMatch(t, ids, held(t, folder.Outbox, sendable...))
		closeChecked(t, folder)
	}
}
