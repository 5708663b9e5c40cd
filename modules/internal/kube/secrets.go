package kube

import (
	"encoding/base64"
	"fmt"
	"iter"
	"regexp"
	"sync"

	"gantry.deploy/moduleutil"
)

// LastAppliedAnnotation is where kubectl keeps a copy of the object that it applied.
const LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

var (
	secretPath = regexp.MustCompile(`(?i)^(string_?)?data\b`)
	// copyAnnotation matches those in which kubectl, kapp, Rancher and some operators keep a copy of the object.
	copyAnnotation = regexp.MustCompile(`/last-applied|kapp\.k14s\.io/original|objectset\.rio\.cattle\.io/applied`)
	// A chart's checksum of a Secret is a fast hash, and so a shortcut to a weak password.
	checksumPath = regexp.MustCompile(`(?i)annotations.*checksum(.*)`)
)

// IsSecret reports whether o is a Secret.
func (o Object) IsSecret() bool { return o.GroupKind() == "Secret" }

// SecretData yields the keys and values that the Secrets among objects hold, decoded where they can be.
func SecretData(objects ...Object) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, o := range objects {
			for _, section := range []string{"data", "stringData"} {
				entries, _ := o[section].(map[string]any)
				for key, entry := range entries {
					text := fmt.Sprint(entry)
					if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && section == "data" {
						text = string(decoded)
					}
					if o.IsSecret() && entry != nil && text != moduleutil.Masked && !yield(key, text) {
						return
					}
				}
			}
		}
	}
}

// IsUnknownData reports whether a value of a Secret's data holds a placeholder, as it is or in base64.
func IsUnknownData(encoded string) bool {
	decoded, _ := base64.StdEncoding.DecodeString(encoded)
	return moduleutil.HasPlaceholder(encoded) || moduleutil.HasPlaceholder(string(decoded))
}

// WithoutSecretData returns a copy of o in which, if it is a Secret, the data is masked.
func (o Object) WithoutSecretData() Object {
	o = o.Clone()
	if !o.IsSecret() {
		return o
	}
	for key := range o.Texts("data") {
		o.Set(moduleutil.Masked, "data", key)
	}
	o.MaskCopies()
	return o
}

// IsCopyAnnotation reports whether a tool keeps a copy of an object in the annotation with that key.
func IsCopyAnnotation(key string) bool { return copyAnnotation.MatchString(key) }

// MaskCopies masks the annotations that hold a copy of o.
func (o Object) MaskCopies() {
	for key := range o.Texts("metadata", "annotations") {
		if IsCopyAnnotation(key) {
			o.Set(moduleutil.Masked, "metadata", "annotations", key)
		}
	}
}

// IsSecretField reports whether the value at a plan's path in o must never be shown.
func (o Object) IsSecretField(path string) bool {
	checksum := checksumPath.FindStringSubmatch(path)
	isOfSecret := checksum != nil && moduleutil.MayNameCredential(checksum[1])
	return o.IsSecret() && secretPath.MatchString(path) || isOfSecret || copyAnnotation.MatchString(path)
}

// ConcealSecrets masks the data of the Secrets among objects in the task's plan and messages. It skips the
// values that the [Vocabulary] of the same objects excuses.
func ConcealSecrets(task *moduleutil.Task, objects ...Object) {
	vocabulary := sync.OnceValue(func() Vocabulary { return VocabularyOf(objects...) })
	for key, text := range SecretData(objects...) {
		if !vocabulary().Excuses(key, text) {
			task.Conceal(text)
		}
	}
}
