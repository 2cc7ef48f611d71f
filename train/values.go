package train

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/limit"
)

type size struct{ height, width int }

func (s size) String() string { return fmt.Sprintf("%dx%d", s.height, s.width) }

// ParseSize reads a size as the setting takes it: "96x128" for height and width, or "96" for both.
func ParseSize(text string) (height, width int, err error) {
	first, second, found := strings.Cut(strings.ToLower(text), "x")
	if !found {
		second = first
	}
	height, errHeight := upTo(limit.TensorValues)(first)
	width, errWidth := upTo(limit.TensorValues)(second)
	if errHeight != nil || errWidth != nil {
		return 0, 0, errors.New("give a height and a width in pixels, such as 96x128")
	}
	return height, width, data.Preprocess{Height: height, Width: width, Channels: 1}.Validate()
}

func parseSize(text string) (s size, err error) {
	s.height, s.width, err = ParseSize(text)
	return s, err
}

func anyText(text string) (string, error) {
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if text = strings.ToLower(text); !slices.Contains(choices, text) {
			return "", fmt.Errorf("use one of %s", strings.Join(choices, ", "))
		}
		return text, nil
	}
}

func upTo(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < 1 || n > most {
			return 0, fmt.Errorf("give a whole number from 1 to %d", most)
		}
		return n, nil
	}
}

func number(least, most float64, bounds string) func(string) (float64, error) {
	return func(text string) (float64, error) {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil || !(x >= least && x <= most) {
			return 0, fmt.Errorf("give a number %s, with a point for decimals", bounds)
		}
		return x, nil
	}
}

func share(text string) (float64, error) {
	return number(0, math.Nextafter(1, 0), "of at least 0 and under 1")(text)
}

func duration(text string) (time.Duration, error) {
	span, err := time.ParseDuration(text)
	if err != nil || span <= 0 {
		return 0, errors.New("give a duration with its unit, such as 90s, 5m or 1h30m")
	}
	return span, nil
}

func yesOrNo(text string) (bool, error) {
	answer, err := oneOf("true", "false")(text)
	return answer == "true", err
}

func parseChannels(text string) (int, error) {
	if _, err := oneOf("1", "3")(text); err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}

func parseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errors.New("give a whole number of 0 or more")
	}
	return seed, nil
}

func parseAugment(text string) (string, error) {
	list, err := data.ParseAugment(text)
	return data.FormatAugment(list), err
}

// Besides numbers, per-class takes smallestClass and val takes restOfImages.
const (
	smallestClass = "smallest"
	restOfImages  = "rest"
)

func parsePerClass(text string) (string, error) {
	if _, err := upTo(math.MaxInt32)(text); err != nil && text != smallestClass {
		return "", fmt.Errorf("give a whole number above 0, or %s", smallestClass)
	}
	return strings.TrimSpace(text), nil
}

func parseVal(text string) (string, error) {
	if _, err := strconv.ParseFloat(text, 64); err != nil {
		return anyText(text)
	}
	fraction, err := share(text)
	return fmt.Sprint(fraction), err
}

func parseGroupBy(text string) (string, error) {
	_, err := regexp.Compile(text)
	return text, err
}
