package doctest

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// CheckLinks reports each relative link that leads to no file or folder. A link
// that starts with a slash is relative to root. Fragments are not checked.
func CheckLinks(root string, pages []Page) error {
	var errs []error
	for _, page := range pages {
		for _, link := range page.links {
			if err := follow(root, filepath.Dir(page.path), link.text); err != nil {
				errs = append(errs, fmt.Errorf("%s:%d: broken link %q: %w", page.path, link.line, link.text, err))
			}
		}
	}
	return errors.Join(errs...)
}

func follow(root, dir, link string) error {
	target, err := url.Parse(link)
	if err != nil || target.Scheme != "" || target.Host != "" {
		return err
	}
	if strings.HasPrefix(target.Path, "/") {
		dir = root
	}
	_, err = os.Stat(filepath.Join(dir, filepath.FromSlash(target.Path)))
	return err
}
