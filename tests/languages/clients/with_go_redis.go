// Command clients PORT USER reads an item's card, ships an order, grabs a red packet and gets a refund.
package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"example/clients/keys"

	"github.com/redis/go-redis/v9"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	ctx, user := context.Background(), must(strconv.ParseUint(os.Args[2], 10, 64))
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{"127.0.0.1:" + os.Args[1]}})

	item := must(keys.NewItemCard("tea"))
	card := must(client.MGet(ctx, must(item.Keys().ItemBase().ItemPrice().List())...).Result())

	order := keys.NewOrder(user)
	must(client.TxPipelined(ctx, func(transaction redis.Pipeliner) error {
		transaction.Set(ctx, order.OrderStatus(), "shipped", keys.OrderStatusTTL)
		transaction.RPush(ctx, order.OrderAudit(), "shipped")
		return nil
	}))

	call := keys.NewRedpacket(888).Grab(user, 5)
	won := must(redis.NewScript(call.Source).Run(ctx, client, call.Keys, call.Args...).Int())

	refund := must(keys.NewFlashSale("tea")).Refund(user, 600_001*time.Millisecond)
	units := must(refund.Invoke(
		func(name string, keys []string, args []any) (any, error) {
			return client.FCall(ctx, name, keys, args...).Result()
		},
		func(source string) error {
			return client.ForEachMaster(ctx, func(ctx context.Context, master *redis.Client) error {
				return master.FunctionLoadReplace(ctx, source).Err()
			})
		},
	))
	fmt.Println(append(card, won, units)...)
}
