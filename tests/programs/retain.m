// Objective-C reference counting, whose calls become bundles.
id produce(int);
void consume(id);

void relay(int which) { consume(which ? produce(1) : produce(2)); }
