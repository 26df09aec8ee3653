package com.example;

public final class Main {
    public static void main(String[] arguments) {
        System.out.println(Keys.Fare.key(7));
    }
}
