package api_test

import (
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/oneloop-go/oneloop/api"
)

func TestPatternsAreShownInTheSharedSyntax(t *testing.T) {
	for source, want := range map[string]string{
		`^[a-z0-9-]+$`: `^[a-z0-9-]+$`, `^\p{Lu}\P{N}{2,}?\.$`: `^\p{Lu}\P{N}{2,}?\.$`, `\\p{Greek`: `\\p\{Greek`,
		`^\d\-\_\/$`: `^\d-_\/$`, `[\w-.]`: `[\w\-.]`, `[]a]]`: `[\]a]\]`, `{a}`: `\{a\}`, `(?P<n>a)`: `(a)`,
	} {
		if got, _, err := api.CompilePattern(source); got != want {
			t.Errorf("%s: got %s and %v, want %s", source, got, err, want)
		}
	}
	for _, source := range []string{`\p{Greek}`, `[\p{Han}]`, `\pL`, `\p{^L}`, `\x{e9}`, `\101`, `\a`, `\Aa\z`, `\Q.\E`, `[[:alpha:]]`, `(?i:a)`, `^*`, `\b+`} {
		if _, _, err := api.CompilePattern(source); err == nil || !strings.Contains(err.Error(), "JSON Schema reads differently") {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestPatternsMatchWhatTheyDoInJavaScript(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("Node.js is not installed")
	}
	pieces := strings.Fields(`a z é 😀 0 , . - - ^ ^ $ | * + ? { } {2} {1,} {,2} {01} [ [ [^ ] ] ( ) (?: (?<n> : _ \\ \- \_ \: \, \. \] \^ \/ ` +
		`\d \w \W \s \S \b \B \n \v \0 \x41 \p{L} \P{Lu} \p{Greek} \p{LC} [:alpha:]`)
	texts := []string{"", "a", "aa", "z", "A", "é", "😀", "0", "-", ",", ".", ":", "_", "]", "[", "^", "\\", "{", "a{,2}", " ", "\n", "\r", "\v", "\x00", "\u00a0", "\u2028", "\ufeff"}
	rng := rand.New(rand.NewPCG(1, 1))
	var sources, shown []string
	var want [][]bool
	for len(shown) < 5000 {
		source := ""
		for range 1 + rng.IntN(5) {
			source += pieces[rng.IntN(len(pieces))]
		}
		if rng.IntN(2) == 0 {
			source = "^[" + source + "]$"
		}
		if text, matches, err := api.CompilePattern(source); err == nil {
			results := make([]bool, len(texts))
			for i := range texts {
				results[i] = matches(texts[i])
			}
			sources, shown, want = append(sources, source), append(shown, text), append(want, results)
		}
	}
	node := exec.CommandContext(t.Context(), "node", "-e", `const [patterns, texts] = JSON.parse(require("fs").readFileSync(0));
		console.log(JSON.stringify(patterns.map((p) => { try { return texts.map((t) => new RegExp(p, "u").test(t)) } catch { return null } })))`)
	node.Stdin = strings.NewReader(encode([][]string{shown, texts}))
	out, err := node.Output()
	var got [][]bool
	if err != nil || json.Unmarshal(out, &got) != nil || len(got) != len(want) {
		t.Fatal(err, string(out))
	}
	for i := range want {
		for j, text := range texts {
			// Node looks for \B between the halves of a surrogate pair too.
			if got[i] == nil || got[i][j] != want[i][j] && (text != "😀" || !strings.Contains(shown[i], `\B`)) {
				t.Errorf("%s, shown as %s, gives %v for %q; JavaScript gives %v", sources[i], shown[i], want[i][j], text, got[i])
				break
			}
		}
	}
}
