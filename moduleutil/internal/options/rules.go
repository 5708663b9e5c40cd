package options

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-playground/validator/v10"

	"gantry.deploy/moduleutil/internal/plain"
	"gantry.deploy/moduleutil/internal/unknown"
)

// checkRelations enforces what options demand of each other. It goes by what was given rather than
// by what is non-zero, since zero and false are values.
func (p *parser) checkRelations(path string, options []option, given, values map[string]any) {
	for _, o := range options {
		at := plain.Join(path, o.name)
		if given[o.name] != nil {
			for _, other := range o.requires {
				if given[other] == nil {
					p.problemf(at, "needs %s as well", other)
				}
			}
			for _, other := range o.excludes {
				if given[other] != nil {
					p.problemf(at, "cannot be combined with %s", other)
				}
			}
			continue
		}
		if o.is("required") {
			p.problemf(at, "is required")
		}
		for _, condition := range o.requiredIf {
			other, wanted, _ := strings.Cut(condition, "=")
			if value, ok := values[other]; ok && fmt.Sprint(value) == wanted {
				p.problemf(at, "is required when %s is %s", other, wanted)
			}
		}
	}
}

// inlineMark stands for an embedded struct in the validator's paths, where users see none.
const inlineMark = "\x00"

// tagRules remembers the tags of each struct that it has seen.
var tagRules = sync.OnceValue(func() *validator.Validate {
	rules := validator.New()
	rules.RegisterTagNameFunc(func(field reflect.StructField) string {
		if isInline(field) {
			return inlineMark
		}
		return optionName(field)
	})
	return rules
})

// validate applies the validate tags to options that have no problem yet.
func (p *parser) validate(options any) {
	var broken validator.ValidationErrors
	if !errors.As(tagRules().Struct(options), &broken) {
		return
	}
	for _, rule := range broken {
		if text, _ := rule.Value().(string); unknown.In(text) != nil {
			continue // The apply checks the value that it stands for.
		}
		path := strings.TrimPrefix(rule.Namespace(), reflect.TypeOf(options).Name()+".")
		path = strings.ReplaceAll(path, inlineMark+".", "")
		if !slices.ContainsFunc(p.problems, func(problem string) bool { return strings.HasPrefix(problem, path+": ") }) {
			p.problemf(path, "%s", explainRule(rule))
		}
	}
}

func explainRule(rule validator.FieldError) string {
	bound, isBound := map[string]string{
		"min": "at least", "gte": "at least", "max": "at most", "lte": "at most", "gt": "more than", "lt": "less than",
	}[rule.Tag()]
	switch {
	case !isBound:
		return "must satisfy " + strings.TrimSuffix(rule.Tag()+"="+rule.Param(), "=")
	case rule.Kind() != reflect.String && rule.Kind() != reflect.Slice && rule.Kind() != reflect.Map:
		return fmt.Sprintf("must be %s %s", bound, rule.Param())
	case bound == "at least" && rule.Param() == "1":
		return "must not be empty"
	default:
		return fmt.Sprintf("must have a length of %s %s", bound, rule.Param())
	}
}
