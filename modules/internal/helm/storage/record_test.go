package storage

import (
	"encoding/base64"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// firstFormat is a record with a mark of format 1, which every later release must read.
const firstFormat = `{"name": "web", "version": 3, "info": {"status": "deployed", "deleted": ""},
	"config": {"id": 9007199254740993}, "chart": {"metadata": {"name": "web"}, "modtime": "kept"}, "apply_method": "ssa",
	"gantry": {"format": 1, "revision": 3, "chart": "c", "values": "v", "post_rendered": true, "rendered": "a: 1"}}`

func TestStoredRecordOpensWhole(t *testing.T) {
	rec, err := unpack(base64.StdEncoding.EncodeToString([]byte(firstFormat)))
	require.NoError(t, err)
	packed, err := rec.pack()
	require.NoError(t, err)
	rec, err = unpack(packed)
	require.NoError(t, err)

	assert.Equal(t, &Mark{Format: 1, Revision: 3, Chart: "c", Values: "v", PostRendered: true, Rendered: "a: 1"}, rec.Mark())
	assert.JSONEq(t, `{"metadata": {"name": "web"}, "modtime": "kept"}`, string(rec.Chart))
	assert.EqualValues(t, "9007199254740993", rec.Values()["id"])
	assert.Equal(t, "ssa", rec.ApplyMethod)
}

func TestMarkGivesWayInAFullRecord(t *testing.T) {
	noise := make([]byte, maxPackedBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	rec := &Record{Version: 1}
	rec.SetMark(Mark{Chart: "c", PostRendered: true, Rendered: base64.StdEncoding.EncodeToString(noise)})
	assert.Equal(t, &Mark{Format: markFormat, Revision: 1, Chart: "c", PostRendered: true}, rec.Mark())
}

func FuzzUnpack(f *testing.F) {
	f.Add([]byte(firstFormat))
	f.Add([]byte(`{"version": 1, "info": {"status": "x"}, "chart": [], "config": 1, "hooks": [null]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if rec, err := unpack(base64.StdEncoding.EncodeToString(data)); err == nil {
			require.NotEmpty(t, rec.Info.Status)
			require.Equal(t, rec.LoadChart().Digest(), rec.LoadChart().Digest())
		}
	})
}
