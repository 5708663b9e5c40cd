package charts

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gantry.deploy/modules/internal/kube"
)

// An effect classifies how the rendered Secrets change when some values are changed.
type effect int

const (
	noEffect effect = iota
	changesData
	// changesName is the effect of a value such as fullnameOverride, which everyone can see.
	changesName
	refused
)

// A secretProber finds the effect of changed values on a chart's Secrets. It renders only the templates that
// the Secrets need, which in a large chart is many times faster.
type secretProber struct {
	in           Input
	keepTemplate func(name string) bool
	// first and second are two plain renderings. Data in which they differ is random.
	first, second []kube.Object
}

func newSecretProber(ctx context.Context, in Input, sources []string) (p *secretProber, err error) {
	in.PostRenderer = ""
	p = &secretProber{in: in, keepTemplate: neededFor(in, sources)}
	p.first, err = p.render(ctx, nil)
	if len(p.first) < len(sources) && err == nil { // One template prepares another.
		p.keepTemplate = nil
		p.first, err = p.render(ctx, nil)
	}
	if err == nil {
		p.second, err = p.render(ctx, nil)
	}
	return p, err
}

var templateFile = regexp.MustCompile(`[\w.-]+\.(ya?ml|tpl|txt|json)\b`)

// neededFor picks the templates of the sources, and those that any other may include.
func neededFor(in Input, sources []string) func(name string) bool {
	needed := map[string]bool{}
	for _, source := range sources {
		needed[path.Base(source)] = true
	}
	for name, text := range in.Chart.Templates() {
		if needed[path.Base(name)] || strings.HasPrefix(path.Base(name), "_") || strings.Contains(text, `define "`) {
			needed[path.Base(name)] = true
			for _, named := range templateFile.FindAllString(text, -1) {
				needed[named] = true
			}
		}
	}
	return func(name string) bool { return needed[path.Base(name)] }
}

func (p *secretProber) render(ctx context.Context, changed []leaf) ([]kube.Object, error) {
	rendering, err := p.in.try(ctx, probe{editAction: unsalted, editValue: perturbing(changed), keepTemplate: p.keepTemplate})
	if rendering == nil {
		return nil, err
	}
	secrets, _ := secretsIn(rendering.withHooks())
	return secrets, nil
}

var randomText = call(`(rand(Alpha|AlphaNum|Ascii|Numeric|Bytes))\b`)

// unsalted takes chance out of the calls that mix it with a value, where it would hide that value's effect.
func unsalted(action string) string {
	if !callsVolatile(action) {
		return action
	}
	return randomText.ReplaceAllString(saltedCall.ReplaceAllString(atLowest(action), "${1}print"), "${1}print")
}

func (p *secretProber) effectOf(ctx context.Context, changed []leaf) (effect, error) {
	secrets, err := p.render(ctx, changed)
	if len(secrets) == 0 || len(secrets) != len(p.first) || len(p.first) != len(p.second) {
		return refused, err
	}
	result := noEffect
	for i, secret := range secrets {
		if secret.Name() != p.first[i].Name() && p.first[i].Name() == p.second[i].Name() {
			return changesName, nil
		}
		now, again := slices.Collect(maps.Values(secret.Texts("data"))), p.second[i].Texts("data")
		for key, text := range p.first[i].Texts("data") {
			if text == again[key] && !slices.Contains(now, text) {
				result = changesData
			}
		}
	}
	return result, nil
}
