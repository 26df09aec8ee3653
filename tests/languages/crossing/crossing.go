// Command crossing PORT CALL… makes calls on a cluster with go-redis, as README.md describes.
package main

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/redis/go-redis/v9"
)

func run(ctx context.Context, cluster *redis.ClusterClient, name, a, b string) (any, error) {
	switch name {
	case "MSET":
		return cluster.MSet(ctx, a, "x", b, "x").Result()
	case "MSETNX":
		return cluster.MSetNX(ctx, a, "x", b, "x").Result()
	case "SMOVE":
		return cluster.SMove(ctx, a, b, "both").Result()
	case "KEYS":
		return cluster.Keys(ctx, a).Result()
	case "SCAN":
		keys, _, err := cluster.Scan(ctx, 0, a, 1000).Result()
		return keys, err
	case "MULTI":
		return cluster.TxPipelined(ctx, func(transaction redis.Pipeliner) error {
			transaction.Set(ctx, a, "x", 0)
			return transaction.Set(ctx, b, "x", 0).Err()
		})
	case "WATCH":
		return nil, cluster.Watch(ctx, func(watching *redis.Tx) error {
			cluster.Set(ctx, a, "x", 0)
			_, err := watching.TxPipelined(ctx, func(transaction redis.Pipeliner) error {
				return transaction.Set(ctx, b, "x", 0).Err()
			})
			return err
		}, a)
	}
	for method, function := range reflect.ValueOf(cluster).Methods() {
		if strings.EqualFold(method.Name, name) {
			command := function.Call([]reflect.Value{reflect.ValueOf(ctx), reflect.ValueOf(a), reflect.ValueOf(b)})[0]
			return command.MethodByName("Val").Call(nil)[0].Interface(), command.Interface().(redis.Cmder).Err()
		}
	}
	panic("no method for " + name)
}

func main() {
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{"127.0.0.1:" + os.Args[1]}})
	for _, call := range os.Args[2:] {
		words := strings.Split(call, " ")
		if reply, err := run(context.Background(), cluster, words[0], words[1], words[2]); err != nil {
			fmt.Println("threw")
		} else {
			fmt.Println("gave", reply)
		}
	}
}
