#pragma once

unsigned steps(unsigned long n);
