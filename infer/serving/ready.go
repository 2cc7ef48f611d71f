package serving

import "errors"

// Ready says why the service cannot answer yet, or is nil.
func (s *Service) Ready() error {
	if len(s.current()) == 0 {
		return errors.New("there is no model yet")
	}
	return nil
}
