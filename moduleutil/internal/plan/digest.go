package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"gantry.deploy/moduleutil/internal/plain"
)

// A Basis is what the digest of a plan is made of. It holds a fast hash of the plan, so it is as secret as the plan's values.
type Basis struct {
	// Target is the hash of the plan's target, and Content that of the rest. Content is zero if the plan changes nothing.
	Target, Content [sha256.Size]byte
}

// Digest identifies the plan. Digests get published, and any value may be a weak password, so all
// of it goes through a slow hash, salted with the target. A plan that changes nothing has nothing to
// approve: its digest is of the target alone, which spares a converged task the cost.
func (b Basis) Digest() string {
	if b == (Basis{Target: b.Target}) {
		return hex.EncodeToString(b.Target[:])
	}
	return stretch(b.Content, b.Target[:])
}

// BasisOf reads a plan for its digest.
func BasisOf(p Plan) (Basis, error) {
	target, err := plain.Marshal(identityOf(p.Target))
	if err != nil {
		return Basis{}, fmt.Errorf("cannot make the plan's digest: %w", err)
	}
	basis := Basis{Target: sha256.Sum256(target)}
	if p.Empty() {
		return basis, nil
	}
	// An API need not list changes in the same order twice.
	changes := slices.SortedStableFunc(slices.Values(p.Changes), func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	versions := []any{p.Version}
	for i, change := range changes {
		changes[i].Caution = ""
		changes[i].Fields, versions = asHashed(change.Fields), append(versions, change.Version, change.Writers)
	}
	content, err := plain.Marshal([]any{changes, asHashed(p.Settings), versions, p.Content, p.Live, p.Files})
	if err != nil {
		return Basis{}, fmt.Errorf("cannot make the plan's digest: %w", err)
	}
	basis.Content = sha256.Sum256(content)
	return basis, nil
}

func asHashed(fields []Field) []Field {
	hashed := make([]Field, len(fields))
	for i, field := range fields {
		hashed[i].Path = field.Path
		if !field.IsUnknown() {
			hashed[i].Before, hashed[i].After = Reveal(field.Before), Reveal(field.After)
		}
	}
	slices.SortStableFunc(hashed, func(a, b Field) int { return cmp.Compare(a.Path, b.Path) })
	return hashed
}
