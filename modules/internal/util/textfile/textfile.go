// Package textfile reads text files in the encodings and with the line ends that editors use.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Read returns a file's text as [Decode] does. A file of more than limit bytes is refused without
// being read to its end.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadFrom(path, file, limit)
}

// ReadFrom is like [Read], but reads from a stream. name is used in errors.
func ReadFrom(name string, stream io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(stream, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", name, limit)
	}
	return Decode(name, data)
}

// Decode returns UTF-8 or UTF-16 data as UTF-8, with no byte order mark and with LF line ends. Other encodings
// cannot be told apart, so they are an error, which gives name and the line.
func Decode(name string, data []byte) ([]byte, error) {
	if order, isUTF16 := utf16Order(data); isUTF16 {
		codec := unicode.UTF16(order, unicode.IgnoreBOM)
		text, _ := codec.NewDecoder().Bytes(data)
		// The decoder puts U+FFFD where it should fail, and then the text no longer encodes to the data.
		if again, _ := codec.NewEncoder().Bytes(text); !bytes.Equal(again, data) {
			goodPart, _, _ := bytes.Cut(text, []byte("\ufffd"))
			return nil, notText(name, goodPart)
		}
		data = text
	}
	for offset := 0; offset < len(data); {
		r, size := utf8.DecodeRune(data[offset:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return nil, notText(name, data[:offset])
		}
		offset += size
	}
	data = bytes.TrimLeft(data, "\ufeff")
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n")), nil
}

// utf16Order reports whether data is UTF-16, and in which byte order. It looks for a byte order mark or, as YAML
// does, for the zero byte of a first ASCII letter.
func utf16Order(data []byte) (order unicode.Endianness, isUTF16 bool) {
	switch {
	case len(data) < 2:
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return order, false
}

func notText(name string, goodPart []byte) error {
	return fmt.Errorf("%s, line %d: not UTF-8 or UTF-16 text; save the file as UTF-8",
		name, bytes.Count(goodPart, []byte("\n"))+1)
}
