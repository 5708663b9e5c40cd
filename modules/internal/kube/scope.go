package kube

import (
	"context"
	"errors"
	"strings"
)

// ScopeAsSpelled is [Discovery.Scope] for kinds as users spell them, such as pods, or Deployment with no API version.
func (d *Discovery) ScopeAsSpelled(ctx context.Context, objects ...Object) (unserved []Object, err error) {
	d.recall(ctx, objects)
	defer d.remember(objects)
	unserved, err = d.Scope(ctx, "", objects...)
	if unserved == nil {
		return nil, err
	}
	if err := d.Respell(ctx, unserved...); err != nil {
		return nil, err
	}
	return d.Scope(ctx, "", unserved...)
}

// RequireNamespace fails if the object has no namespace, and its kind needs one.
func (d *Discovery) RequireNamespace(ctx context.Context, object Object) error {
	isNamespaced, err := d.IsNamespaced(ctx, object)
	if isNamespaced && object.Namespace() == "" {
		return errors.New(strings.TrimSpace(object.String()) + " needs a namespace, in its definition or the task")
	}
	return err
}
