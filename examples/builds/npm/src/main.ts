import { Fare } from "./keys.js";

console.log(Fare.key(7));
