package memory

import (
	"errors"
	"os"
)

// NewSpillFile returns a file in dir for what does not fit the budget.
// It has no name, so it goes away even if the process is killed.
func NewSpillFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
