package planfile

import (
	"bufio"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// asUTF8 decodes JSON that was saved as UTF-8, UTF-16 or UTF-32, with a byte order mark or without. JSON begins
// with ASCII, so its first zero bytes tell the encoding.
func asUTF8(file io.Reader) io.Reader {
	reader := bufio.NewReader(file)
	first, _ := reader.Peek(4)
	start, found := string(first), unicode.UTF8BOM
	switch {
	case strings.HasPrefix(start, "\x00\x00"):
		found = utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case strings.HasSuffix(start, "\x00\x00"):
		found = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case strings.HasSuffix(start, "\x00"):
		found = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case strings.Contains(start, "\x00"):
		found = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return found.NewDecoder().Reader(reader)
}
