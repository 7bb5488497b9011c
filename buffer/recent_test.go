package buffer

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRecentKeepsTheNewestWithinItsQuota(t *testing.T) {
	path := t.TempDir()
	numbered := func(i int) Inspection {
		return Inspection{fmt.Sprint("x-", i), fmt.Sprint("part p=", i/2, "\n"), []byte("{}"), blobFor(uint64(i), 10_000)}
	}
	for run := range 3 {
		folder := open(t, path, 1<<30)
		for i := range 100 {
			require.NoError(t, folder.Recent.Put(numbered(run*100+i)))
		}
		closeChecked(t, folder)
	}
	folder := open(t, path, 1<<30)
	defer closeChecked(t, folder)

	bytes, since := folder.Recent.Held()
	assert.InDelta(t, 1<<20-50_000, bytes, 50_000)
	assert.False(t, since.IsZero())
	found, ok := folder.Recent.ByID("x-220")
	assert.True(t, ok)
	assert.Equal(t, numbered(220), found)
	for _, gone := range []string{"x-22", "x-150", "", "x"} {
		_, ok = folder.Recent.ByID(gone)
		assert.False(t, ok, gone)
	}
	assert.Equal(t, []Inspection{numbered(241), numbered(240)}, folder.Recent.ByPart(numbered(240).Part, 10))
	assert.Empty(t, folder.Recent.ByPart("120\n", 10))
}

func TestRecentNeverReturnsADamagedPicture(t *testing.T) {
	path := t.TempDir()
	folder := open(t, path, 1<<30)
	defer closeChecked(t, folder)
	for _, id := range []string{"x-1", "x-2"} {
		require.NoError(t, folder.Recent.Put(Inspection{ID: id, Picture: blobFor(1, 10_000)}))
	}
	files, err := filepath.Glob(filepath.Join(path, "recent", "*"+dataSuffix))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(files[0], 15_000))
	_, whole := folder.Recent.ByID("x-1")
	_, cut := folder.Recent.ByID("x-2")
	assert.True(t, whole)
	assert.False(t, cut)
}
