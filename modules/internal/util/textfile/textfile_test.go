package textfile

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func inUTF16(text string, order binary.AppendByteOrder) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func TestEveryWayOfSavingGivesTheSameText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		clean := "a: " + rapid.StringMatching("[a-zé😀 \n]*").Draw(t, "text")
		saved := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark") +
			strings.ReplaceAll(clean, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end"))
		for _, data := range [][]byte{[]byte(saved), inUTF16(saved, binary.LittleEndian), inUTF16(saved, binary.BigEndian)} {
			text, err := Decode("f", data)
			require.NoError(t, err)
			assert.Equal(t, clean, string(text))
		}
	})
}

func TestOtherEncodingsAreRefusedWithTheLine(t *testing.T) {
	for _, data := range [][]byte{[]byte("a: 1\nb: caf\xe9\n"), []byte("ab\n\x00"), inUTF16("a\nb", binary.LittleEndian)[:5]} {
		_, err := Decode("values.yml", data)
		assert.EqualError(t, err, "values.yml, line 2: not UTF-8 or UTF-16 text; save the file as UTF-8")
	}
}

func TestTheLimitIsExact(t *testing.T) {
	path := filepath.Join(t.TempDir(), "with space")
	require.NoError(t, os.WriteFile(path, []byte("12345"), 0o600))
	_, err := Read(path, 5)
	require.NoError(t, err)
	_, err = Read(path, 4)
	assert.ErrorContains(t, err, "with space is larger than the limit of 4 bytes")
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\x3d\xd8"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := Decode("f", data); err == nil {
			assert.True(t, utf8.Valid(text))
			assert.NotContains(t, string(text), "\r")
		}
	})
}
