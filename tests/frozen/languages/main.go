// Frozen: this program must go on compiling and printing expected.txt. Never edit it.
package main

import (
	"errors"
	"fmt"
	"generated/keys"
	"math"
	"strings"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func refusal[T any](_ T, err error) error {
	return err
}

func main() {
	fmt.Println(keys.NameKey(math.MaxUint64), keys.NameTTL.Milliseconds(), keys.Slot(keys.NameKey(math.MaxUint64)))
	user := keys.NewUser(7)
	list := must(user.Keys().Name().String().Keys_("a", 1).List())
	fmt.Println(strings.Join(list, " "), user.Slot())
	_, class, small, _ := keys.ParseKeys(list[2])
	query, region, _ := keys.ParseSearch(keys.SearchKey("%3A", keys.RegionUsEast))
	fmt.Println(class, small, query, region)
	together := must(keys.PlaceShop("a*", false)).(keys.Shop)
	fmt.Println(keys.KeysScanPattern(), together.ScanPatterns()[0], must(keys.PlaceShop("a*", true)).Info())

	lines := []keys.TouchLine{{LineClass: "a", LineSmall: 1}, {LineClass: "b", LineSmall: 2}}
	prices := []float64{0.1, math.Copysign(0, -1), 3.0, 1e15, 1e16, 2e23, 0.0001, 0.00001234, 5e-324, 1.7976931348623157e308, math.Inf(-1), math.NaN()}
	call := must(user.Touch(keys.TouchSourceString, lines, true, prices))
	fmt.Println(call.Digest, len(call.Source))
	fmt.Println(strings.Join(call.Keys, " "))
	fmt.Println(call.Args...)
	fmt.Println(len(keys.BySlot([]string{"{a}1", "b", "{a}2"})), "slots")

	var tooLong *keys.KeyError
	if errors.As(refusal(user.Keys_("ééa", 1)), &tooLong) && tooLong.Field == "class" &&
		refusal(user.Keys().Keys_("\xff", 1).Name().List()) != nil &&
		refusal(keys.User{}.Keys().Name().String().List()) != nil &&
		keys.CheckSameSlot("a", "b") != nil {
		fmt.Println("all refused")
	}
}
