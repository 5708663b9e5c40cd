package view

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"

	"gantry.deploy/moduleutil/internal/plain"
)

// escaped is what all text goes through. html/template would do it, but it keeps the linker from dropping
// unused methods, which multiplies the size of a binary with AWS's SDK in it.
func escaped(text string) string { return html.EscapeString(plain.Line(text)) }

func tagged(tag string) func(string) string {
	return func(text string) string { return "<" + tag + ">" + escaped(text) + "</" + tag + ">" }
}

// bareText is for where no tag may stand.
var bareText = style{plain: escaped, quoted: escaped, stressed: escaped}

// allowed names a style or script in the page's security policy, which then lets nothing else run or load.
func allowed(text string) string {
	hash := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
}

// htmlLines marks the part that differs in a line that replaces another.
func htmlLines(lines []line) []string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		text := escaped(l.text)
		if other, isPair := partner(lines, i); isPair {
			runes := []rune(l.text)
			prefix, suffix := differingPart(runes, []rune(other.text))
			end := len(runes) - suffix
			text = escaped(string(runes[:prefix])) + tagged("mark")(string(runes[prefix:end])) + escaped(string(runes[end:]))
		}
		texts[i] = fmt.Sprintf("<%s>%c %s\n</%[1]s>", map[byte]string{'-': "del", '+': "ins", ' ': "span"}[l.mark], l.mark, text)
	}
	return texts
}
