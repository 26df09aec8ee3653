from .keys import Fare

print(Fare.key(7))
